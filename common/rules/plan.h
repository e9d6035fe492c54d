/* What a rule set decides about one table, for those who read tables rather than the queue: the first load, compare
 * and dump. A filter decides by the same plans, so the two agree. */
#pragma once

#include "common/rules/rule_set.h"

typedef enum {
    ORIGIN_COLUMN,   /* a column of the source */
    ORIGIN_CONSTANT, /* this and the rest are added by a transformation */
    ORIGIN_COMMIT_TIME,
    ORIGIN_SCN,
    ORIGIN_XID,
    ORIGIN_OPERATION,
} ColumnOrigin;

typedef struct {
    ColumnOrigin origin;
    size_t source_index;  /* with ORIGIN_COLUMN */
    const char *constant; /* with ORIGIN_CONSTANT; NULL for SQL's null */
} PlannedColumn;

typedef struct Subset Subset;

typedef struct TablePlan {
    const Table *source;
    const Table *queued; /* as this home's queue has it, after any upstream rules (upstream.h) */
    /* After the transformations, with the source's oid; source itself if none applies. Its tree is transformed too, and
     * has the earlier names in "source". Added columns come last, with a "number" past any attnum. */
    const Table *target;
    const PlannedColumn *columns; /* one for each of the target's */
    bool included;                /* the consumer has this table */
    bool has_rows;                /* a first load copies it: false if only DDL or truncates pass */
    bool has_condition;           /* only some of its rows belong */
    bool mirrors;                 /* every change to those rows passes, so source and target should be equal */

    /* Private from here on. A plan behind upstream rules only joins two others. */
    struct TablePlan *upstream;
    struct TablePlan *last_hop;
    Subset *subset;
    bool is_cleared;      /* by derived_check() */
    const char *lost_key; /* a dropped column that the log finds rows by */
    Arena arena;
} TablePlan;

/* What an added column holds in a row that is loaded rather than changed. The operation is "load". */
typedef struct {
    Timestamp time;
    Scn scn;
} LoadStamp;

/* ERROR_CONFIG if a condition or transformation does not fit an included table's columns, or a dropped column's values
 * would arrive in another. The table needs its names, "parents", "identity" and "columns" (table.h). The plan retains
 * it, and borrows the rules. */
MUST_CHECK bool table_plan_new(const RuleSet *rules, const char *database, const Table *table, TablePlan **plan,
                               Error *error);
void table_plan_free(TablePlan *plan); /* accepts NULL */

/* Call before a first load. ERROR_CONFIG, with the statement that mends it, if the table's replica identity would not
 * let its updates and deletes be judged or found. */
MUST_CHECK bool table_plan_check_identity(const TablePlan *plan, Error *error);

/* SQL for the source, with unqualified column names, that works with an empty search_path. */
/* The rows that belong: "true" with no condition. */
void table_plan_add_condition(const TablePlan *plan, Buffer *sql);
/* The value of one of the target's columns: a quoted name, or a literal with a cast. */
void table_plan_add_column(const TablePlan *plan, size_t index, const LoadStamp *stamp, Buffer *sql);

/* Whether the value depends on when the row arrived, so that compare must leave the column out. */
static inline bool planned_column_varies(const PlannedColumn *column)
{
    return column->origin > ORIGIN_CONSTANT;
}
