/* Moves a home on to the cluster that pg_upgrade made from its source. SCNs keep rising across an upgrade, so the
 * queue simply goes on, and consumers keep their positions.
 *
 * Writing replacing.json decides it. Whoever next takes the turn finishes it, so a crash leaves either
 * source whole. Hold the turn for all of this, with the dictionary closed. */
#pragma once

#include "miner/receive/build_store.h"

typedef struct {
    uint64_t old_system_id;
    Scn old_end;
    StoredBuild first_build; /* of the new cluster */
    Error gap;               /* why a change could lie between the two, unless its kind is 0 */
} ReplacePlan;

/* Fails unless each captured database has a build of a new cluster. */
MUST_CHECK bool replace_plan(const char *home, ReplacePlan *plan, Error *error);
MUST_CHECK bool replace_perform(const char *home, const ReplacePlan *plan, Error *error);
/* Finishes a replacement that was decided, if there is one. */
MUST_CHECK bool replace_finish(const char *home, Error *error);
