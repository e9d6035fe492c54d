/* The logical layer: the committed rows of each catalog, keyed by OID. It changes only at commits. Rows are borrowed
 * from the store until its next write. */
#pragma once

#include "dict/catalog/row.h"

/* Reads the layouts from the rows of pg_attribute, which therefore are the only ones that can be added before. */
void logical_read_layouts(Database *database);

/* Tuples are in a record's form. Adding a key twice, or removing one that is not there, fails the store. */
void logical_add(Database *database, Catalog catalog, Datum tuple);
void logical_remove(Database *database, Catalog catalog, Datum tuple);
/* False for rows that no definition needs, such as those of system columns. The two above ignore them. */
bool logical_keeps(const Database *database, Catalog catalog, Datum tuple);

/* By the first column. */
bool logical_get(Database *database, Catalog catalog, uint32_t oid, Row *row);
bool logical_get_attribute(Database *database, uint32_t relation, int32_t number, Row *row);

typedef struct {
    Database *database;
    Catalog catalog;
    bool indirect;
    Scan scan;
} RowScan;

RowScan logical_all(Database *database, Catalog catalog);
/* The rows that belong to one object:
 *
 *   pg_attribute, pg_attrdef, pg_constraint, pg_index, pg_inherits, pg_rewrite   of a relation, attributes in order
 *   pg_enum                                                                      of a type
 *   pg_range                                                                     of a multirange type
 *   pg_class                                                                     with that relfilenode
 *   pg_proc, pg_operator                                                         whose name has that logical_name_key()
 */
RowScan logical_of(Database *database, Catalog catalog, uint32_t owner);
bool logical_next(RowScan *scan, Row *row);
uint32_t logical_name_key(const char *name);

typedef struct {
    uint32_t oid;
    int32_t column;
} Dependency;

/* An object of that catalog on which the row's object depends, with that deptype. */
bool logical_find_dependency(const Row *object, Catalog catalog, char type, Dependency *dependency);
/* All of them, for logical_next_dependency(). */
Scan logical_dependencies(const Row *object, Catalog catalog);
bool logical_next_dependency(Database *database, Scan *scan, char type, Dependency *dependency);
