/* What store.c, open.c and verify.c share. */
#pragma once

#include "dict/store/journal.h"
#include "dict/store/store.h"
#include "dict/store/tally.h"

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
    Tally tally; /* only of a writer with a folder */
    int replay_code;
    bool failed;
    Error failure;
};

/* Takes an LMDB result, and says whether it is a success. */
bool store_succeeded(Store *store, int code, const char *action);
/* Gives up the open transaction, if there is one. */
void store_abandon(Store *store);
/* Begins one, unless one is open. */
bool store_begin(Store *store);
Path store_data_path(const char *folder);

static inline MDB_val key_value(const Key *key)
{
    return (MDB_val){.mv_size = key->size, .mv_data = (void *)key->bytes};
}

/* LMDB has no checksums, so each value is followed by one of it and its key. */
uint32_t entry_checksum(const Key *key, Datum value);

static inline uint32_t stored_checksum(Datum value)
{
    return load_u32(value.bytes + value.size);
}

/* These fail the store if it is damaged, and say whether it is sound. */
bool verify_meta(Store *store);
/* As pages_check(). */
bool verify_pages(Store *store, const Key *below);
bool verify_entry(Store *store, const MDB_val *name, const MDB_val *data, Key *key, Datum *value);
/* That no key from `first` through `last`, or with NULL through the end, has vanished or changed since opening. */
bool verify_range(Store *store, const Key *first, const Key *last);
/* Returns false. */
bool verify_refuse(Store *store, const char *fault);
/* Keeps the tally. `old` is borrowed from the store. */
void verify_note_write(Store *store, const Key *key, Datum old, Datum new);
