/* The names of objects: as UTF-8 where they have such a form, plain or as SQL for an empty search_path. Each object
 * that is named here is noted with database_mention(). */
#pragma once

#include "dict/catalog/logical.h"

/* These three are valid until the next call of any of them. */
NEVER_NULL const char *name_in(const Row *row, const char *column);
/* The name of the object that the row describes, or of the column. */
NEVER_NULL const char *name_of(const Row *row);
/* "" if it lives in none. */
NEVER_NULL const char *name_of_schema(const Row *row);
uint32_t schema_oid_of(const Row *row);

/* The name, with its schema unless that is pg_catalog. False if there is no such object. */
bool name_add_sql(Buffer *out, Database *database, Catalog catalog, uint32_t oid);
bool name_add_operator(Buffer *out, Database *database, uint32_t oid);
void name_add_catalog_type(Buffer *out, Database *database, uint32_t oid, int32_t typmod);
/* The plain name of any column, a system column too; NULL if there is none. Valid as name_of() is. */
const char *name_of_column(Database *database, uint32_t relation, int32_t number);

/* For the values of regclass and its kin. The context is the Database. */
ObjectLookup name_look_up;
