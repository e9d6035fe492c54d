/* Takes capture back to before a fork. The newest restart point there becomes the commit point, with the queue cut
 * back to match, and capture mines forward again along the new timeline. Mining is deterministic, so a consumer that
 * had not passed the fork sees only a pause.
 *
 * The new state is made in rewind.draft/ and decided by renaming that to rewind/. Whoever next takes the turn moves it
 * into place, so a crash leaves either state whole. Hold the turn for all of this, with the dictionary closed. */
#pragma once

#include "miner/capture/failover/fork.h"
#include "miner/capture/saved/restart_point.h"

typedef struct {
    Fork fork;
    Scn restart;     /* the restart point to go back to */
    Scn last_commit; /* of the queue; at or past the fork, delivered commits are stranded */
} RewindPlan;

/* Fails if there is no fork behind capture's position, or no restart point before it. */
MUST_CHECK bool rewind_plan(const char *home, RewindPlan *plan, Error *error);
MUST_CHECK bool rewind_perform(const char *home, const RewindPlan *plan, Error *error);
/* Moves a decided rewind into place, if there is one. */
MUST_CHECK bool rewind_finish(const char *home, Error *error);

/* The steps of a rewind, by which a repair goes back too. Hold BACKUP_LOCK and PURGE_LOCK. The new state is that
 * restart point's, or with 0 an empty one, after the change. */
MUST_CHECK bool rewind_prepare(const char *home, Scn restart, PointChange *change, void *context, Error *error);
MUST_CHECK bool rewind_decide(const char *home, Scn restart, Error *error);
/* Between the facts of two commit points: what the operator has decided since the restart point still stands. */
void rewind_carry_decisions(const json_t *now, json_t *then);
