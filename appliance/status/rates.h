/* What happened between two status trees. */
#pragma once

#include "common/json/tree.h"

/* {"time", "bottleneck": {"stage", "reason"} or null,
 *  "stages": {TITLE: {"lag_bytes", "lag_seconds", "bytes_per_second", "transactions_per_second",
 *                     "changes_per_second"}}}. The caller owns it. */
json_t *rates_between(const json_t *earlier, const json_t *later);
