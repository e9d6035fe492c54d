/* The record of resolved conflicts. */
#pragma once

#include "apply/postgres/write/change.h"
#include "apply/postgres/write/session.h"

typedef struct {
    const Change *change;
    const char *kind; /* "exists", "missing" or "differs" */
    const char *resolver;
    const char *outcome;
    const char *target_row; /* JSON, or NULL */
} Resolution;

MUST_CHECK bool conflicts_record(Session *session, const char *apply, const Resolution *resolution, Error *error);
/* Says that the rows which the open transaction writes are the apply's, and were first committed at this time. */
MUST_CHECK bool conflicts_note_time(Session *session, const char *apply, Timestamp commit_time, Error *error);
/* After that, within a savepoint, whose rows get an xid of their own. */
MUST_CHECK bool conflicts_note_savepoint(Session *session, Error *error);
/* `latest` needs the target's commit times. */
MUST_CHECK bool conflicts_check_times_kept(PGconn *target, Error *error);
