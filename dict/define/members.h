/* What the makers of definitions share. Each member_ function leaves out a value that is false, zero or empty. */
#pragma once

#include "dict/define/names.h"
#include "dict/expression/node.h"

void member_flag(json_t *tree, const char *key, bool value);
void member_number(json_t *tree, const char *key, int64_t value);
void member_letter(json_t *tree, const char *key, char letter);
void member_text(json_t *tree, const char *key, const char *text);
/* Frees the buffer. */
void member_buffer(json_t *tree, const char *key, Buffer *text);
/* Takes the reference, which may be NULL. */
void member_tree(json_t *tree, const char *key, json_t *value);
/* These two are SQL. */
void member_object(json_t *tree, const char *key, Database *database, Catalog catalog, uint32_t oid);
void member_type(json_t *tree, const char *key, Database *database, uint32_t oid, int32_t typmod);
/* "collation" and "collation_oid", unless that is the usual one. */
void member_collation(json_t *tree, Database *database, uint32_t collation, uint32_t usual);
/* A column that is a text array. */
void member_texts(json_t *tree, const char *key, const Row *row, const char *column);
/* A column that is a node tree, whose variables are the columns of relation. */
void member_expression(json_t *tree, const char *key, const Row *row, const char *column, uint32_t relation);

/* The caller owns what these return. */
/* {"oid", "schema", "name"}; NULL if there is no such object. */
json_t *reference_to(Database *database, Catalog catalog, uint32_t oid);
/* A table reference; NULL if the relation has no definition. */
json_t *reference_to_table(Database *database, uint32_t oid);
/* {"name", "number"} */
json_t *reference_to_column(Database *database, uint32_t relation, int32_t number);
/* Of the items from first up to end. */
json_t *references_to_columns(Database *database, uint32_t relation, const NumberList *numbers, size_t first,
                              size_t end);
/* A partition's ancestors, or the direct parents of another table. */
json_t *references_to_parents(const Row *relation);

/* False for temporary objects, TOAST tables and the like. */
bool object_is_visible(const Row *row);
void member_extension(json_t *tree, const Row *row);
uint32_t type_collation(Database *database, uint32_t type);

/* "(a, b)" from references to columns. The last one stands between the two texts. */
void sql_add_columns(Buffer *sql, const json_t *columns, const char *before_last, const char *after_last);
/* The opening, and "(name='value', ...)" from a list of "name=value". Nothing if the list is empty. */
void sql_add_options(Buffer *sql, const char *opening, const json_t *options);
