/* Values that are made from what the rules leave out. For this folder only. */
#pragma once

#include "common/rules/lines.h"

/* A generated column, an inherited one, or one of a materialized view may reveal what was dropped. ERROR_CONFIG unless
 * the rules drop or keep each of those. So too for a materialized view that may reveal rows that the rules leave out,
 * unless an include names it exactly. */
MUST_CHECK bool derived_check(const RuleSet *rules, const char *database, const Table *table, Error *error);
