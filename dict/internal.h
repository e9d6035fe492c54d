/* What the files that implement dictionary.h share. */
#pragma once

#include "dict/ddl/pending.h"

struct Dictionary {
    Store *store;
    Database **databases; /* all but the removed */
    size_t database_count;
    size_t database_capacity;
    Scn commit_scn; /* of the transaction that is being walked */
    Pending pending;
    uint64_t relations_version;
    Database *maybe_dropped; /* its row of pg_database is gone, unless the transaction puts it back */
    Buffer old_row;
    Buffer new_row;
};

/* Reads every database that the store has. */
void databases_read(Dictionary *dictionary);
void databases_free(Dictionary *dictionary);
/* NULL unless it is captured and ready. */
Database *databases_ready(const Dictionary *dictionary, uint32_t oid);
/* Ends its definitions at scn, and stores it with nothing but their history. */
void databases_end(Database *database, Scn scn);

/* What the caller keeps between a heap record and its commit: this, for each database that tracks the file. */
typedef struct {
    uint32_t load;
    Catalog catalog;
    Datum old_row;
    Datum new_row;
} CatalogChange;

MUST_CHECK bool catalog_change_decode(Cursor *cursor, CatalogChange *change);
