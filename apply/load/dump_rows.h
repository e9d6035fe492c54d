#pragma once

#include "apply/load/snapshot.h"
#include "common/rules/plan.h"

/* Appends an INSERT for each row that belongs to the plan's table. Whenever the script has grown, it goes to stdout. */
MUST_CHECK bool dump_add_rows(Buffer *script, const SourceSnapshot *snapshot, const TablePlan *plan, uint64_t *count,
                              Error *error);
MUST_CHECK bool dump_flush(Buffer *script, Error *error);
