/* A rule's `where`. It is parsed once, bound to each table that the rule matches, and then either judged on rows or
 * written as SQL. The two always agree. Everything lives in an arena. */
#pragma once

#include "common/queue/entry.h"
#include "common/rules/rule.h"

/* Reads to the end of the line. */
MUST_CHECK bool condition_parse(Scanner *scanner, const Condition **condition, Error *error);
/* A copy that knows its columns and their types. Sets used[i] for each column that it reads. Refuses what the source
 * could judge otherwise. catalog is the table's (docs/definitions.md), or NULL if there is none. */
MUST_CHECK bool condition_bind(const Condition *condition, const Table *table, const json_t *catalog, Arena *arena,
                               bool *used, const Condition **bound, Error *error);
/* Of one that is not bound: whether DDL has taken away a column that it reads, or made it compare otherwise. */
bool condition_changes_meaning(const Condition *condition, const Table *before, const Table *after);

/* Whether it is true of the row, rather than false or unknown. Each column that it reads must be null or have data. */
MUST_CHECK bool condition_holds(const Condition *bound, const Table *table, const Value *row, bool *holds,
                                Error *error);
/* columns has the SQL of each of the table's. */
void condition_add_sql(const Condition *bound, const char *const *columns, Buffer *sql);
