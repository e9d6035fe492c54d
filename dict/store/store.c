#include "dict/store/store.h"

#include "common/base/crc32c.h"
#include "dict/store/environment.h"

#include <errno.h>
#include <stdio.h>

#define DAMAGE_HINT \
    "Restore the home from a backup with \"placer restore\", or start again from a new \"placer-ship build\"."

enum {
    LARGEST_MAP_STEP = 1 << 30,
    LARGEST_VALUE = 1 << 30,
};

bool store_fail(Store *store, const Error *error)
{
    if (!store->failed)
        store->failure = *error;
    store->failed = true;
    return false;
}

bool store_damaged(Store *store, const char *format, ...)
{
    Error error;
    char detail[sizeof error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    error_set(&error, ERROR_CORRUPT, DAMAGE_HINT, "the dictionary is inconsistent: %s", detail);
    return store_fail(store, &error);
}

bool store_check(const Store *store, Error *error)
{
    if (store->failed)
        *error = store->failure;
    return !store->failed;
}

bool store_succeeded(Store *store, int code, const char *action)
{
    if (code == MDB_SUCCESS)
        return true;
    const char *place = store->folder ? store->folder : "TMPDIR";
    Error error;
    errno = code;
    if (code > 0)
        error_system(&error, "could not %s the dictionary in \"%s\"", action, place);
    else if (code == MDB_READERS_FULL)
        error_set(&error, ERROR_TRANSIENT, "Try again.", "the dictionary in \"%s\" has too many readers", place);
    else
        error_set(&error, ERROR_CORRUPT, DAMAGE_HINT, "cannot %s the dictionary in \"%s\": %s", action, place,
                  mdb_strerror(code));
    return store_fail(store, &error);
}

static void close_cursors(Store *store)
{
    if (store->cursor)
        mdb_cursor_close(store->cursor);
    if (store->scan_cursor)
        mdb_cursor_close(store->scan_cursor);
    store->cursor = store->scan_cursor = NULL;
}

void store_abandon(Store *store)
{
    close_cursors(store);
    if (store->transaction)
        mdb_txn_abort(store->transaction);
    store->transaction = NULL;
}

static bool begin(Store *store)
{
    if (store->failed || store->transaction)
        return !store->failed;
    int code;
    /* A size of 0 takes up the one that the writer has grown to. */
    do
        code = mdb_txn_begin(store->environment, NULL, store->read_only ? MDB_RDONLY : 0, &store->transaction);
    while (code == MDB_MAP_RESIZED && (code = mdb_env_set_mapsize(store->environment, 0)) == MDB_SUCCESS);
    return store_succeeded(store, code, "read") &&
           store_succeeded(store, mdb_dbi_open(store->transaction, NULL, 0, &store->map), "read") &&
           store_succeeded(store, mdb_cursor_open(store->transaction, store->map, &store->cursor), "read") &&
           store_succeeded(store, mdb_cursor_open(store->transaction, store->map, &store->scan_cursor), "read");
}

static MDB_val key_value(const Key *key)
{
    return (MDB_val){.mv_size = key->size, .mv_data = (void *)key->bytes};
}

/* LMDB has no checksums, so each value is followed by one of it and its key. */
static uint32_t checksum_of(const MDB_val *key, Datum value)
{
    return crc32c(crc32c(0, key->mv_data, key->mv_size), value.bytes, value.size);
}

static int put_once(Store *store, MDB_val *key, Datum value)
{
    const uint32_t checksum = checksum_of(key, value);
    MDB_val data = {.mv_size = value.size + sizeof checksum};
    const int code = mdb_cursor_put(store->cursor, key, &data, MDB_RESERVE);
    if (code == MDB_SUCCESS)
        memcpy(mempcpy(data.mv_data, value.bytes, value.size), &checksum, sizeof checksum);
    return code;
}

static int write_once(Store *store, const Key *key, Datum value)
{
    MDB_val name = key_value(key);
    if (value.bytes)
        return put_once(store, &name, value);
    const int code = mdb_del(store->transaction, store->map, &name, NULL);
    return code == MDB_NOTFOUND ? MDB_SUCCESS : code;
}

static bool replay_write(void *context, const Key *key, Datum value)
{
    Store *store = context;
    store->replay_code = write_once(store, key, value);
    return store->replay_code == MDB_SUCCESS;
}

/* Starts the transaction again in a larger map. The result may be MDB_MAP_FULL once more. */
static int grow(Store *store)
{
    store_abandon(store);
    MDB_envinfo info;
    mdb_env_info(store->environment, &info);
    const size_t step = info.me_mapsize * 3 < LARGEST_MAP_STEP ? info.me_mapsize * 3 : LARGEST_MAP_STEP;
    const int code = mdb_env_set_mapsize(store->environment, info.me_mapsize + step);
    if (code != MDB_SUCCESS)
        return code;
    Error error;
    store->replay_code = MDB_SUCCESS;
    if (begin(store) && !journal_replay(&store->journal, replay_write, store, &error))
        store_fail(store, &error);
    return store->failed ? MDB_BAD_TXN : store->replay_code;
}

static int commit_once(Store *store)
{
    close_cursors(store);
    const int code = mdb_txn_commit(store->transaction);
    store->transaction = NULL;
    return code;
}

static void commit(Store *store)
{
    if (store->failed || !store->transaction)
        return;
    int code = commit_once(store);
    while (code == MDB_MAP_FULL) {
        code = grow(store);
        if (code == MDB_SUCCESS)
            code = commit_once(store);
    }
    store_succeeded(store, code, "write");
    journal_clear(&store->journal);
}

bool store_commit(Store *store, Error *error)
{
    const bool wrote = !journal_is_empty(&store->journal);
    commit(store);
    /* A reader that was killed would keep every later page from being reused. */
    if (wrote && store->folder && !store->failed)
        store_succeeded(store, mdb_reader_check(store->environment, NULL), "check the readers of");
    return store_check(store, error);
}

static void write_value(Store *store, const Key *key, Datum value)
{
    if (!begin(store))
        return;
    journal_add(&store->journal, key, value);
    int code = write_once(store, key, value);
    while (code == MDB_MAP_FULL)
        code = grow(store);
    if (!store_succeeded(store, code, "write") || !journal_is_large(&store->journal))
        return;
    Error error;
    if (!store->folder)
        commit(store);
    else if (!journal_spill(&store->journal, store->folder, &error))
        store_fail(store, &error);
}

void store_put(Store *store, const Key *key, const void *bytes, size_t size)
{
    write_value(store, key, (Datum){size > 0 ? bytes : "", size});
}

void store_delete(Store *store, const Key *key)
{
    write_value(store, key, (Datum){0});
}

void store_delete_all(Store *store, Key prefix)
{
    for (Scan scan = scan_over(prefix); store_next(store, &scan);)
        store_delete(store, &scan.key);
}

static bool seek(Store *store, MDB_val *key, Datum *value, MDB_cursor_op operation)
{
    if (!begin(store))
        return false;
    MDB_val data;
    const int code = mdb_cursor_get(operation == MDB_SET ? store->cursor : store->scan_cursor, key, &data, operation);
    if (code == MDB_NOTFOUND || !store_succeeded(store, code, "read"))
        return false;
    const Datum found = {data.mv_data, data.mv_size - sizeof(uint32_t)};
    if (found.size > LARGEST_VALUE || load_u32(found.bytes + found.size) != checksum_of(key, found))
        return store_damaged(store, "an entry fails its checksum");
    *value = found;
    return true;
}

Datum store_get(Store *store, const Key *key)
{
    MDB_val name = key_value(key);
    Datum value = {0};
    seek(store, &name, &value, MDB_SET);
    return value;
}

bool store_next(Store *store, Scan *scan)
{
    Key from = scan->key.size > 0 ? scan->key : scan->prefix;
    if (scan->key.size > 0)
        key_add(&from, 0, 1);
    MDB_val found = key_value(&from);
    if (!seek(store, &found, &scan->value, MDB_SET_RANGE) || found.mv_size < scan->prefix.size ||
        memcmp(found.mv_data, scan->prefix.bytes, scan->prefix.size) != 0)
        return false;
    if (found.mv_size > KEY_MAX_SIZE)
        return store_damaged(store, "a key has %zu bytes", found.mv_size);
    scan->key = (Key){.size = found.mv_size};
    memcpy(scan->key.bytes, found.mv_data, found.mv_size);
    return true;
}

bool store_is_scratch(const Store *store)
{
    return !store->folder;
}
