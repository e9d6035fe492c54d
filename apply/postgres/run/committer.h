/* Turns batches and streamed transactions into commits on the target, and decides what becomes of a failure. */
#pragma once

#include "apply/postgres/run/intake.h"
#include "apply/postgres/run/lanes.h"
#include "apply/postgres/write/writer.h"

typedef struct {
    const ApplySettings *settings;
    Writer *writer;
    Intake *intake;
    Lanes *lanes;    /* NULL with a parallelism of 1 */
    Point handed;    /* everything through this is committed, or is with a lane */
    Point committed; /* by the reading thread, which may be in the middle of a batch */
    uint64_t transactions;
    uint64_t changes;
    int64_t forgot_tables_ms;
} Committer;

/* Commits a batch of whole transactions, or hands it to a lane, and empties it. */
MUST_CHECK bool committer_submit(Committer *committer, Batch *batch, Error *error);
/* Commits the batch's whole transactions, and then its open one by itself, from `entry` to the end. */
MUST_CHECK bool committer_stream(Committer *committer, Batch *batch, const Entry *entry, Error *error);
/* Takes in what the lanes have finished, waiting at most wait_ms for one. */
MUST_CHECK bool committer_collect(Committer *committer, int64_t wait_ms, Error *error);
MUST_CHECK bool committer_drain(Committer *committer, Error *error);
/* Holds the rows of the transactions that have been queued since the last call. */
MUST_CHECK bool committer_hold_queued(Committer *committer, Error *error);

bool committer_is_busy(const Committer *committer);
/* Everything through this is committed. */
Point committer_done(const Committer *committer);
