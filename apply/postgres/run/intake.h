/* The feed as the target needs it. Every BEGIN and COMMIT comes out, but no change that a first load holds, that was
 * done ahead of the position, or that first came from the target, but for the echoes that a resolver needs
 * (write/conflict.h). */
#pragma once

#include "apply/feed/feed.h"
#include "apply/postgres/books/progress.h"
#include "apply/postgres/books/tags.h"
#include "apply/postgres/run/history_rows.h"
#include "apply/postgres/run/loaded.h"

typedef struct {
    const ApplySettings *settings;
    PGconn *target;
    Feed *feed;
    Loaded loaded;
    Tags tags;
    const char *origin; /* the open transaction's tag on the target */
    json_t *warnings;   /* [{"message", "hint"}] */

    uint32_t timeline; /* on which the loads were last found sound */
    Error unsound;
    bool passing_over; /* the open transaction */
    bool is_echo;
    bool has_noted_echo;
    ScnRange *ahead;
    size_t ahead_count;
    size_t ahead_passed;
    Map warned;
    Scn warned_of_skip; /* the last, which may be read again */
    HistoryRows history;
    const Entry *truncate; /* in history mode, one whose tables are coming out as rows */
    size_t truncate_at;
} Intake;

/* Takes a zeroed Intake. Call intake_close() after a failure too. */
MUST_CHECK bool intake_open(Intake *intake, const ApplySettings *settings, PGconn *target, Scn after, Error *error);
void intake_close(Intake *intake);
/* As feed_next(). The target's connection must be idle at a BEGIN. */
MUST_CHECK bool intake_next(Intake *intake, const Entry **entry, Error *error);
void intake_seek(Intake *intake, Scn after);
/* Goes back to where it was when that transaction had been read. */
void intake_return(Intake *intake, const Point *point);
