#pragma once

#include "apply/postgres/write/catalog.h"

/* Empties exactly the entry's tables, or calls their handlers. */
MUST_CHECK bool truncate_tables(Catalog *catalog, const Entry *entry, Error *error);
