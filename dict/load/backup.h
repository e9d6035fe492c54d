/* Finding the catalogs in a plain base backup, where no server can be asked. Failures go to the store. */
#pragma once

#include "dict/catalog/database.h"

/* Sets *found to the databases with that name, or with NULL to all but the templates. The caller frees the array. */
size_t backup_find_databases(Store *store, const char *folder, const char *name, DatabaseInfo **found);
/* database->info must be one of those. */
void backup_load(Database *database, const char *folder);
