/* One row change through one table's plan. For this folder only. */
#pragma once

#include "common/rules/subset.h"

typedef struct {
    char text[48];
} AddedText;

/* Room for the rows that a filter makes. A zeroed one is valid. */
typedef struct {
    Entry entry;
    Value *values;
    size_t capacity;
    AddedText added[ORIGIN_OPERATION + 1];
} RowRoom;

/* *result is the entry itself, one in room, or NULL if it does not pass. */
MUST_CHECK bool row_pass(TablePlan *plan, const Entry *entry, RowRoom *room, const Entry **result, Error *error);

/* How a rewrite's new values reach the consumer. */
typedef enum {
    REWRITE_UNWANTED,
    REWRITE_RELOADS,  /* its copy is emptied, and the rows are sent again */
    REWRITE_UPDATES,  /* each row is updated by its key */
    REWRITE_NEW_KEYS, /* the same, but its DDL has shown that the keys may have changed */
    REWRITE_CANNOT,
} Rewriting;

Rewriting table_plan_rewriting(const TablePlan *plan, const char *tag);

/* table_plan_new() that leaves conditions unbound, since a table may get their columns before it gets rows. */
MUST_CHECK bool table_plan_outline(const RuleSet *rules, const char *database, const Table *table, TablePlan **result,
                                   Error *error);
/* Before a row passes: fails if a dropped column's values would arrive in another. */
MUST_CHECK bool table_plan_clear(TablePlan *plan, Error *error);
/* NULL for SQL's null. */
const char *added_value(const PlannedColumn *column, const Transaction *transaction, const char *operation,
                        AddedText *room);
/* Sets the hint to the statement that gives the table REPLICA IDENTITY FULL. Returns false. */
bool hint_full_identity(const Table *table, const char *afterwards, Error *error);
