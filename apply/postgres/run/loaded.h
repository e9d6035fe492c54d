/* Leaves out what the tables' first loads already hold. */
#pragma once

#include "apply/postgres/books/snapshots.h"

typedef struct {
    Snapshots *snapshots;
    Entry trimmed;
    const Table **tables;
    size_t capacity;
} Loaded;

/* Takes a zeroed Loaded. */
MUST_CHECK bool loaded_read(Loaded *loaded, PGconn *target, const char *apply, Error *error);
void loaded_free(Loaded *loaded);

/* What remains of a row, a truncate or an ENTRY_EMPTY, borrowed until the next call; NULL if nothing. Other entries
 * pass. */
const Entry *loaded_trim(Loaded *loaded, const Entry *entry);
/* A DdlIsLoaded. */
bool loaded_covers(void *loaded, const Transaction *transaction, uint32_t table_oid);
/* Takes any entry. Refuses DDL on a table whose name a later load has already given to another. */
MUST_CHECK bool loaded_check_names(const Loaded *loaded, const Entry *entry, const char *apply_name, Error *error);
/* Takes any entry. `compare --converge` matches columns by name, so it may have filled a table or column that DDL still
 * on its way then replaces with a namesake. That DDL is refused, since the rows that follow it would be passed over. */
MUST_CHECK bool loaded_check_ddl(const Loaded *loaded, const Entry *entry, Error *error);
