/* Sends one archived file, plain or compressed. Each function returns false if the link has failed. A file that is bad,
 * or that the receiver turns down, only sets *refusal, and the link goes on. */
#pragma once

#include "common/wal/segment.h"
#include "common/wire/link.h"

/* name is the segment's. */
MUST_CHECK bool upload_segment(Link *link, const char *path, const char *name, Error *refusal, Error *error);

/* The same in three steps. The first `streamed` bytes are with the receiver already, and are left out. The receiver
 * drops contents that are not ended before the next ones begin. */
MUST_CHECK bool upload_contents(Link *link, const char *path, const char *name, uint32_t streamed, Error *refusal,
                                Error *error);
MUST_CHECK bool upload_end(Link *link, Error *error);
MUST_CHECK bool upload_await_verdict(Link *link, Error *refusal, Error *error);

/* system_id is 0 if it is not known whose history this is. */
MUST_CHECK bool upload_history(Link *link, uint32_t timeline, const Buffer *text, uint64_t system_id, Error *refusal,
                               Error *error);
/* Compares a file with the receiver's copy of that segment, by checksum. */
MUST_CHECK bool upload_compare(Link *link, const char *path, const SegmentHeader *expected, Error *refusal,
                               Error *error);

/* The header of an archived segment. */
MUST_CHECK bool upload_read_header(const char *path, const char *name, SegmentHeader *header, Error *error);
