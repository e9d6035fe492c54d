/* Finding a place in a home's queue. Each search decodes about one file at most. */
#pragma once

#include "common/queue/entry.h"
#include "common/queue/head.h"

/* What the queue keeps begins after this position; 0 if nothing was ever purged. */
MUST_CHECK bool queue_find_start(const char *home, Scn *start, Error *error);
/* The position after which comes the first transaction that committed at or after the time. Fails if one might have
 * been purged. */
MUST_CHECK bool queue_find_time(const char *home, Timestamp time, Scn *after, Error *error);

/* These leave *found zeroed if there is none, and do not keep its strings. */
/* The first transaction with a commit time that comes after the position. */
MUST_CHECK bool queue_find_next(const char *home, Scn after, Transaction *found, Error *error);
/* The last transaction that committed after `after`, and at or before `through`. */
MUST_CHECK bool queue_find_last(const char *home, Scn after, Scn through, Transaction *found, Error *error);

/* The size of the files that a reader at that position keeps from being purged; 0 if it has read them all. */
MUST_CHECK bool queue_size_after(const char *home, Scn after, uint64_t *bytes, Error *error);
uint64_t queue_files_size_after(const QueueFile *files, size_t count, const QueueEnd *end, Scn after);
