/* Loading a database: its catalog files go into the shadow, the log mends them, and the rows that are live at the end
 * become the logical layer. Failures go to the database's store. */
#pragma once

#include "dict/catalog/database.h"

/* Fails the store unless placer knows that version's catalogs. */
bool load_check_version(Store *store, uint32_t major_version);
/* Tracks a file and fills its shadow from path, path.1 and so on. False if there is no such file. */
bool load_file(Database *database, TrackedFile file, const char *path);
void load_build(Database *database, const char *folder, const Manifest *manifest);
/* Makes the logical layer and the early list. */
void load_finish(Database *database, const char *folder);
