/* Moments at which the target held exactly the source's transactions through some SCN, for point-in-time recovery of
 * both. Apply notes one about once a second while it has work. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/base/clock.h"
#include "common/base/scn.h"

typedef struct {
    Scn scn; /* the last source commit that the target had */
    Timestamp commit_time;
    Scn target_lsn; /* for the target's recovery_target_lsn, with recovery_target_inclusive = off; 0 if not known */
    Timestamp target_time;
} RestorePoint;

/* Connects to the target, and finds the last point that holds nothing past scn. */
MUST_CHECK bool restore_point_find(const ApplySettings *settings, Scn scn, RestorePoint *point, Error *error);
