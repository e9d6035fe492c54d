/* Leaves out what the tables' first loads already hold. */
#pragma once

#include "apply/postgres/books/snapshots.h"

typedef struct {
    Snapshots *snapshots;
    Entry trimmed;
    const Table **tables;
    size_t capacity;
} Loaded;

/* Reads the snapshots, or reads them again. A zeroed Loaded is ready for this. */
MUST_CHECK bool loaded_read(Loaded *loaded, PGconn *target, const char *apply, Error *error);
void loaded_free(Loaded *loaded);

/* What remains of a row, a truncate or an ENTRY_EMPTY, borrowed until the next call; NULL if nothing. Other entries
 * pass. */
const Entry *loaded_trim(Loaded *loaded, const Entry *entry);
/* A DdlIsLoaded. */
bool loaded_covers(void *loaded, const Transaction *transaction, uint32_t table_oid);
