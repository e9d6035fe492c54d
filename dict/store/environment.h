/* What store.c and open.c share. */
#pragma once

#include "dict/store/journal.h"
#include "dict/store/store.h"

#include <lmdb.h>

struct Store {
    char *folder; /* NULL for scratch */
    bool read_only;
    MDB_env *environment;
    MDB_txn *transaction; /* begun on first use */
    /* Through a cursor, a key near its last is found without a search from the root. A scan has its own, since what
     * is looked up or written for each of its keys lies elsewhere. */
    MDB_cursor *cursor;
    MDB_cursor *scan_cursor;
    MDB_dbi map;
    Journal journal;
    int replay_code;
    bool failed;
    Error failure;
};

/* Takes an LMDB result, and says whether it is a success. */
bool store_succeeded(Store *store, int code, const char *action);
/* Gives up the open transaction, if there is one. */
void store_abandon(Store *store);
