/* The members that each kind of object has beyond the common ones. One that returns false has no definition. */
#pragma once

#include "dict/define/members.h"

bool define_table(const Row *relation, json_t *tree);
bool define_type(const Row *type, json_t *tree);
bool define_index(const Row *relation, json_t *tree);
bool define_constraint(const Row *constraint, json_t *tree);

/* The "columns" of a table or a composite type. The caller owns them. */
json_t *define_columns(Database *database, uint32_t relation);
/* An index's members but "table" and "sql", whether or not a constraint owns it. False if there is no such index. */
bool define_index_parts(Database *database, uint32_t oid, json_t *tree);
/* A partitioned table's key, as that member of the tree. */
void define_partition_key(const Row *relation, json_t *tree, const char *member);

/* These two take what define_index_parts() gave, and are false if an expression has no SQL. */
/* "USING method (keys)". With operators, each key is followed by its own. */
bool sql_add_index_keys(Buffer *sql, Database *database, const json_t *index, const NumberList *operators);
/* The clauses that follow the keys. */
bool sql_add_index_clauses(Buffer *sql, const json_t *index);
