/* What the worker does between batches: it makes its position durable, releases the queue up to there, and reports. */
#pragma once

#include "apply/postgres/run/committer.h"
#include "common/home/report.h"

typedef struct {
    Committer *committer;
    Scn through;  /* the queue's end when all before it was last done */
    bool delayed; /* the next transaction is not yet old enough */

    bool has_stopped_error; /* whose entry has to go once its transaction is in */
    bool has_notes;         /* of what was not carried */
    int64_t summarized_ms;
    bool past_loads;
    Scn flushed;
    int64_t flushed_ms;
    int64_t exact_ms; /* the last flush with no lane at work */
    int64_t expired_ms;
    ReportTimer timer;
    Scn reported;
    Scn reported_through;
    bool reported_delayed;
} Checkpoints;

/* Does whatever is due. */
MUST_CHECK bool checkpoints_tick(Checkpoints *checkpoints, Error *error);
/* Does it all now. */
MUST_CHECK bool checkpoints_force(Checkpoints *checkpoints, Error *error);
/* Whether a later tick has something to do. */
bool checkpoints_pending(const Checkpoints *checkpoints);
void checkpoints_report_if_changed(Checkpoints *checkpoints);
