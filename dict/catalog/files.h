/* Which files hold a database's catalogs. During a rewrite one catalog has two. The database's own tablespace is
 * written as 0, so that moving the database changes nothing here. */
#pragma once

#include "dict/catalog/database.h"

void files_read(Database *database);
/* Borrowed until a file is tracked or untracked. */
const TrackedFile *files_find(const Database *database, CatalogFile file);
/* The same for a file as the log names it. */
const TrackedFile *files_find_logged(const Database *database, FileId file);
CatalogFile files_from_log(const Database *database, FileId file);

/* Adds it, or changes what is known of it. */
void files_track(Database *database, TrackedFile tracked);
/* Drops its shadow too. */
void files_untrack(Database *database, CatalogFile file);

/* Takes in a new pg_filenode.map: the shared one, or the database's. */
void files_follow_map(Database *database, Datum map, bool shared);
