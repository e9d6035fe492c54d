/* Tables as they are and were, for people. This reads the last commit, from any process and beside capture. */
#pragma once

#include "common/rules/pattern.h"

typedef struct {
    const Pattern *pattern; /* by the name that a table had at the time */
    Scn at;                 /* 0 for the present */
    bool all_versions;      /* every kept version of each table that ever matched, and not those of one moment */
    bool with_parts;        /* add each table's "constraints", "indexes", "triggers", "rules" and "policies" */
} HistoryQuery;

/* [{"database", "since", "until", "table"}] by name, or all versions by age. The caller owns it. Fails if the
 * dictionary does not reach back that far. */
MUST_CHECK bool history_find_tables(const char *folder, const HistoryQuery *query, json_t **tables, Error *error);

/* Gives the present tables one at a time, until a visit fails. With no dictionary there are none. */
typedef bool TableVisit(void *context, const char *database, json_t *tree, Error *error);
MUST_CHECK bool history_visit_tables(const char *folder, TableVisit *visit, void *context, Error *error);
