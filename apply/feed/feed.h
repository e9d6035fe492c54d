/* A home's queue as one consumer sees it: a QueueReader (common/queue/reader.h) behind a Filter
 * (common/rules/filter.h). Their contracts hold here. */
#pragma once

#include "apply/feed/binding.h"

typedef struct Feed Feed;

/* Starts with the first transaction that committed after `after`. Borrows the rules. */
MUST_CHECK bool feed_open(const char *home, const RuleSet *rules, Scn after, Feed **feed, Error *error);
void feed_close(Feed *feed); /* accepts NULL */

/* What a consumer's far end makes of the changes, and so which gaps harm it. */
typedef enum {
    KEEPS_ROWS,
    KEEPS_CHANGES,
    PASSES_ON, /* to another home, whose consumers learn of a table that has entered */
} FarEnd;

/* Holds the feed to that consumer's binding: it fails at a gap, and before it passes over anything for a database that
 * is not captured. Borrows the name. */
MUST_CHECK bool feed_bind(Feed *feed, const char *name, FarEnd far_end, Error *error);
void feed_set_veto(Feed *feed, RowVeto *veto, void *context);
/* Called now and then from within feed_next(), which can take long to pass over what the rules leave out. */
typedef bool FeedHeartbeat(void *context, Error *error);
void feed_set_heartbeat(Feed *feed, FeedHeartbeat *heartbeat, void *context);

/* *entry is NULL, always between transactions, at the end of the queue, or if a stop is requested while unwanted
 * transactions are being passed over. After ERROR_TRANSIENT, drop the open transaction and seek. It fails if a
 * rewind takes back a commit that it has read; the position that it is opened at is the caller's to check. */
MUST_CHECK bool feed_next(Feed *feed, const Entry **entry, Error *error);
void feed_seek(Feed *feed, Scn after);
/* Goes back to an earlier feed_position() and its time. It fails at the next read if a rewind has taken that back. */
void feed_return(Feed *feed, Position position, Timestamp time);

/* The last transaction that was read to its end, whether or not any of it passed; before the first, only `after` is
 * set. A consumer that has finished all it was given may release this, so that quiet tables hold no queue files. */
Position feed_position(const Feed *feed);
/* That transaction's commit time; 0 before the first. */
Timestamp feed_position_time(const Feed *feed);
/* After a NULL entry: every transaction that committed before this SCN has been read. */
Scn feed_through(const Feed *feed);
/* After a NULL entry: whether capture has more log at hand, so that more is likely to come at once. */
bool feed_is_growing(const Feed *feed);
/* After a NULL entry: returns when there may be more, on a signal, or after timeout_ms. */
void feed_wait(Feed *feed, int64_t timeout_ms);
