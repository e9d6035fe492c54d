/* Objects on the target that stand in the way of a drop or a change of type which the source has made. Either the
 * target has them on its own, or the source changed them and their new text could not be carried. */
#pragma once

#include "apply/ddl/migration.h"

/* Runs sql, which concerns the change's target, or with `column` one of its columns. If views, defaults, constraints,
 * triggers, rules or policies block it, they are dropped and later made again; what no longer fits is then noted, with
 * its definition, but for a restrictive policy, which fails the carrier. False, with the refusal, if it stays refused.
 */
bool blockers_run_past(Migration *migration, const Change *change, const char *column, const char *sql);
