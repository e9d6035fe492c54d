/* A live server's tables, described as the queue describes them. */
#pragma once

#include "common/pg/connection.h"
#include "common/queue/table.h"

typedef enum {
    EXTENSION_TABLES_DUMPED, /* those whose rows the extension marks for pg_dump */
    EXTENSION_TABLES_ALL,    /* the catalogs do not say which its script made, and which its owner added */
} ExtensionTables;

/* Tables, partitioned tables and materialized views, by name, but for placer's own. Beyond table.h, a tree has
 * "persistence", "populated", "member_of" (its extension), "of_extension" (for one whose rows an extension has dumped),
 * "pages" and "estimated_rows". Release the list with catalog_free_tables(). */
MUST_CHECK bool catalog_list_tables(PGconn *connection, ExtensionTables extension_tables, const Table ***tables,
                                    size_t *count, Error *error);
void catalog_free_tables(const Table **tables, size_t count);
