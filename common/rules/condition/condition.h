/* A rule's `where`. It is parsed once, bound to each table that the rule matches, and then either judged on rows or
 * written as SQL. The two always agree. Everything lives in an arena. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/rule.h"

/* Reads to the end of the line. */
MUST_CHECK bool condition_parse(Scanner *scanner, const Condition **condition, Error *error);
/* A copy that knows its columns and their types. Sets used[i] for each column that it reads. */
MUST_CHECK bool condition_bind(const Condition *condition, const Table *table, Arena *arena, bool *used,
                               const Condition **bound, Error *error);

/* Whether it is true of the row, rather than false or unknown. Each column that it reads must be null or have data. */
MUST_CHECK bool condition_holds(const Condition *bound, const Table *table, const Value *row, bool *holds,
                                Error *error);
void condition_add_sql(const Condition *bound, Buffer *sql);
