/* A table's "catalog" (docs/definitions.md): what rules must know of the database around it. It is no part of the
 * table's definition, so it is never stored. */
#pragma once

#include "dict/catalog/database.h"

/* That of any table whose columns have built-in types and the usual collations. The caller owns it. */
json_t *table_catalog_plain(Database *database);
/* Whether that is all of this table's. */
bool table_catalog_is_plain(const Table *table);
/* Whether it tells of other relations, so that DDL on those outdates it. */
bool table_catalog_names_others(const Table *table);
/* Sets the member in a table's definition. */
void table_catalog_add(Database *database, json_t *table);
