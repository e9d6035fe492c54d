/* Parallel apply: threads that each write one batch at a time, on a connection of their own.
 *
 * A lane only merges. If that fails, or if it holds up another session while it waits for its turn, it rolls back, and
 * the reading thread writes the batch itself once all earlier ones are in. Only that thread calls these. */
#pragma once

#include "apply/postgres/books/progress.h"
#include "apply/postgres/errors/holds.h"
#include "apply/postgres/run/batch.h"
#include "apply/postgres/write/catalog.h"

typedef struct Lanes Lanes;

/* Call lanes_close() after a failure too. */
MUST_CHECK bool lanes_open(const ApplySettings *settings, Holds *holds, Lanes **lanes, Error *error);
/* Rolls back whatever is still waiting. Accepts NULL. */
void lanes_close(Lanes *lanes);

bool lanes_are_busy(const Lanes *lanes);
/* Whether one is free, and the batches under way leave memory for this one. */
bool lanes_have_room(const Lanes *lanes, const Batch *batch);
/* Gives the batch to a free lane, and leaves an empty one in its place. `before` is the end of the previous batch.
 * False if the batch has to be written alone. */
bool lanes_start(Lanes *lanes, Batch *batch, const Point *before, Catalog *catalog);
/* All is done through this point. NULL if no lane is busy. */
const Point *lanes_done_through(const Lanes *lanes);

typedef bool BatchRedo(void *context, const Batch *batch, Error *error);
/* Frees the lanes that have finished, after waiting at most wait_ms for one. */
MUST_CHECK bool lanes_collect(Lanes *lanes, int64_t wait_ms, BatchRedo *redo, void *context, Error *error);
/* While no lane is busy. A session in a long transaction writes, extends and syncs the target's log by itself, which
 * takes a fifth of its time, unless another's commit wakes the server's log writer. */
MUST_CHECK bool lanes_wake_log_writer(Lanes *lanes, Error *error);
/* After the target's tables may have changed. */
void lanes_forget_tables(Lanes *lanes);
