/* The table that comes with a row: its definition, with the "labels" and the "catalog" that rules need. */
#pragma once

#include "dict/catalog/database.h"

/* NULL if it is no table of a user's. The caller releases it. */
const Table *row_table(Database *database, uint32_t oid, bool ddl_pending);
