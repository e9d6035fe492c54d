/* Transformations of definitions (docs/definitions.md). */
#pragma once

#include "common/rules/lines.h"

typedef struct {
    json_t *tree;                 /* a new reference; to the source's own tree if nothing changes */
    const PlannedColumn *columns; /* one for each of that tree's */
    const char *lost_key;         /* a dropped column of the replica key */
} Reshaped;

/* Each the source's own, with room for `spare` more. */
NEVER_NULL PlannedColumn *reshape_plain_columns(size_t count, size_t spare, Arena *arena);
MUST_CHECK bool reshape_table(const RuleSet *rules, const char *database, json_t *source, Arena *arena,
                              Reshaped *reshaped, Error *error);

/* Renames in place, in any definition but a table's, or a part of one. Bare column names are those of `table`, which
 * may be NULL. Returns false if it names a dropped column, and so cannot exist on the target. */
typedef struct {
    const RuleSet *rules;
    const char *database;
    const Table *table;
    Arena *arena;
    /* {schema: {sequence: table}}, so that an owned sequence that is only named follows its table. May be NULL. */
    const json_t *sequence_owners;
} Renamer;

bool reshape_object(const Renamer *renamer, json_t *tree);
/* The same for SQL as PostgreSQL prints it. NULL if it names a dropped column. */
const char *reshape_sql(const Renamer *renamer, const char *sql);
/* The same, but a dropped column keeps its name and makes *complete false. The result may be sql itself. */
const char *reshape_statement(const Renamer *renamer, const char *sql, bool *complete);
void tree_set_table_name(json_t *tree, TableName name);
