/* One table on the source and on the target, as SQL that gives equal results on both if their rows are equal.
 *
 * Rows are compared as text, so the servers may differ in version, encoding, collation and column order. Each row has a
 * position, by which ranges are cut: the first column of its key if that is an integer, else a hash of the key. */
#pragma once

#include "apply/load/inventory.h"

typedef enum {
    SIDE_SOURCE,
    SIDE_TARGET,
    SIDE_COUNT,
} SideName;

typedef struct {
    PGconn *connection;
    const char *name;     /* "source" or "target" */
    const char *relation; /* this and the rest are SQL */
    const char *condition;
    const char *position;
    const char *key; /* a list of columns */
    const char *key_hash;
    const char *row_hash;
} Side;

typedef struct {
    const TablePlan *plan;
    Side sides[SIDE_COUNT];
    bool by_integer;
    json_t *target_columns; /* by name: {"generated", "integer"} */
    const char *problem;    /* why it cannot be compared; then nothing else is set */
    Arena arena;
} Pair;

/* If the target is shared with other applies, constant columns that the rules add tell this source's rows from theirs.
 * Call pair_close() after a failure too. */
MUST_CHECK bool pair_open(const TablePlan *plan, PGconn *source, PGconn *target, bool shared, Pair *pair, Error *error);
void pair_close(Pair *pair);

/* These take the index of one of the plan's target columns. The key of a table that has none is the whole row. */
bool pair_is_compared(const TablePlan *plan, size_t column);
bool pair_is_key(const TablePlan *plan, size_t column);

/* Runs a statement on each side at the same time. The caller PQclear()s both results, after a failure too. */
MUST_CHECK bool pair_query(const Pair *pair, Buffer sql[SIDE_COUNT], PGresult *results[SIDE_COUNT], Error *error);
