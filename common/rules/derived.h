/* Columns whose values are made from a dropped one's. For this folder only. */
#pragma once

#include "common/rules/lines.h"

/* A generated column, an inherited one, or one of a materialized view may reveal what was dropped. ERROR_CONFIG unless
 * the rules drop or keep each of those. */
MUST_CHECK bool derived_check(const RuleSet *rules, const char *database, const Table *table, Error *error);
