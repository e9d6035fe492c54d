/* The step of a cut-over that makes the target live. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/json/tree.h"
#include "common/pg/connection.h"

/* Restores what the target holds back, in a transaction that it leaves open, and adds "differs" to the report. With
 * force, what cannot be restored stays held back. */
MUST_CHECK bool restore_held(PGconn *target, const ApplySettings *settings, bool force, json_t *report, Error *error);
