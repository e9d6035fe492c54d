/* An apply's position, which commits with its rows.
 *
 * The row whose ahead_from is 0/0 is the position: everything through its scn is done. Any other row is a range of
 * transactions, ahead_from to scn, that was done ahead of it. Each target transaction writes one of these rows before
 * anything else, and that write carries the transaction's tag into the target's own log. */
#pragma once

#include "apply/postgres/settings.h"
#include "apply/postgres/write/session.h"
#include "common/home/consumer.h"
#include "common/queue/entry.h"

typedef struct {
    Position position;
    Timestamp commit_time;
} Point;

static inline Point point_of(const Transaction *transaction)
{
    return (Point){{transaction->system_id, transaction->timeline, transaction->commit_scn}, transaction->commit_time};
}

/* These open a transaction, and only send their statements: see session_send(). */
MUST_CHECK bool progress_begin(Session *session, const char *apply, const Point *end, const char *tag, Error *error);
MUST_CHECK bool progress_begin_ahead(Session *session, const char *apply, Scn first, const Point *end, const char *tag,
                                     Error *error);
/* For work that leaves the position where it is. */
MUST_CHECK bool progress_begin_aside(Session *session, const char *apply, const char *tag, Error *error);

/* Moves the position to `done`, and makes it durable with all that was committed before. `exact` says that nothing past
 * it has been written, which makes it a restore point. Call it outside a transaction. */
MUST_CHECK bool progress_flush(Session *session, const char *apply, const Point *done, bool exact, Error *error);
/* Deletes conflict records and restore points that are older than keep_records. */
MUST_CHECK bool progress_expire_records(Session *session, const ApplySettings *settings, Error *error);

typedef struct {
    Scn first;
    Scn last;
} ScnRange;

/* The ranges done ahead, in order. The caller frees them. */
MUST_CHECK bool progress_load_ahead(PGconn *target, const char *apply, ScnRange **ranges, size_t *count, Error *error);
