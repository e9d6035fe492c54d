/* A live server's tables, described as the queue describes them. */
#pragma once

#include "common/pg/connection.h"
#include "common/queue/table.h"

/* Tables, partitioned tables and materialized views, by name, outside schema placer and extensions. Beyond table.h, a
 * tree has "persistence", "populated", "of_extension" (for one whose rows an extension has dumped), "pages" and
 * "estimated_rows". Release the list with catalog_free_tables(). */
MUST_CHECK bool catalog_list_tables(PGconn *connection, const Table ***tables, size_t *count, Error *error);
void catalog_free_tables(const Table **tables, size_t count);
