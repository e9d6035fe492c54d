/* Sends one archived file, plain or compressed. Each function returns false if the link has failed. A file that is bad,
 * or that the receiver turns down, only sets *refusal, and the link goes on. */
#pragma once

#include "common/wal/segment.h"
#include "common/wire/link.h"

/* A copy of the source that is started without a new timeline parts from it in the log where it starts. So the receiver
 * hands back an unconfirmed log that has a start in it. */
typedef enum {
    UPLOAD_UNCONFIRMED,
    UPLOAD_STOPPED,   /* the same, but a start after a clean stop is taken for the source's */
    UPLOAD_CONFIRMED, /* as the source's, or there is no server to ask */
} UploadTrust;

bool upload_needs_confirming(const Error *refusal);

/* name is the segment's. */
MUST_CHECK bool upload_segment(Link *link, const char *path, const char *name, UploadTrust trust, Error *refusal,
                               Error *error);

/* The same in three steps. The first `streamed` bytes are with the receiver already, and are left out. The receiver
 * drops contents that are not ended before the next ones begin. */
MUST_CHECK bool upload_contents(Link *link, const char *path, const char *name, uint32_t streamed, Error *refusal,
                                Error *error);
MUST_CHECK bool upload_end(Link *link, UploadTrust trust, Error *error);
MUST_CHECK bool upload_await_verdict(Link *link, Error *refusal, Error *error);

/* system_id is 0 if it is not known whose history this is. The timeline is at least age_ms old. */
MUST_CHECK bool upload_history(Link *link, uint32_t timeline, const Buffer *text, uint64_t system_id, int64_t age_ms,
                               Error *refusal, Error *error);
/* Compares a file with the receiver's copy of that segment, by checksum. */
MUST_CHECK bool upload_compare(Link *link, const char *path, const SegmentHeader *expected, Error *refusal,
                               Error *error);

/* The header of an archived segment. */
MUST_CHECK bool upload_read_header(const char *path, const char *name, SegmentHeader *header, Error *error);
