#include "dict/store/store.h"

#include "dict/store/environment.h"

#include <errno.h>
#include <stdio.h>

/* Damage fails the store first, so what a caller then finds wrong was written that way. */
#define INCONSISTENCY_HINT \
    "Please report this. To start again, run \"placer capture drop DATABASE\", \"placer-ship build\" on production, " \
    "and \"placer instantiate NAME --reload\"."

enum {
    LARGEST_MAP_STEP = 1 << 30,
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
    error_set(&error, ERROR_CORRUPT, INCONSISTENCY_HINT, "the dictionary is inconsistent: %s", detail);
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
        return verify_refuse(store, mdb_strerror(code));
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

bool store_begin(Store *store)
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

static int put_once(Store *store, const Key *key, Datum value)
{
    const uint32_t checksum = entry_checksum(key, value);
    MDB_val name = key_value(key);
    MDB_val data = {.mv_size = value.size + sizeof checksum};
    const int code = mdb_cursor_put(store->cursor, &name, &data, MDB_RESERVE);
    if (code == MDB_SUCCESS)
        memcpy(mempcpy(data.mv_data, value.bytes, value.size), &checksum, sizeof checksum);
    return code;
}

static int write_once(Store *store, const Key *key, Datum value)
{
    if (value.bytes)
        return put_once(store, key, value);
    MDB_val name = key_value(key);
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
    if (store_begin(store) && !journal_replay(&store->journal, replay_write, store, &error))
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
    if (store->tally.count > 0)
        verify_note_write(store, key, store_get(store, key), value);
    if (!store_begin(store))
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

Datum store_get(Store *store, const Key *key)
{
    MDB_val name = key_value(key), data;
    Key found;
    Datum value = {0};
    if (!store_begin(store) || !verify_range(store, key, key))
        return value;
    const int code = mdb_cursor_get(store->cursor, &name, &data, MDB_SET);
    if (code != MDB_NOTFOUND && store_succeeded(store, code, "read"))
        verify_entry(store, &name, &data, &found, &value);
    return value;
}

bool store_next(Store *store, Scan *scan)
{
    Key from = scan->key.size > 0 ? scan->key : scan->prefix, found;
    if (scan->key.size > 0)
        key_add(&from, 0, 1);
    if (!store_begin(store))
        return false;
    MDB_val name = key_value(&from), data;
    const int code = mdb_cursor_get(store->scan_cursor, &name, &data, MDB_SET_RANGE);
    if (code == MDB_NOTFOUND) {
        verify_range(store, &from, NULL);
        return false;
    }
    if (!store_succeeded(store, code, "read") || !verify_entry(store, &name, &data, &found, &scan->value))
        return false;
    if (key_compare(&found, &from) < 0)
        return verify_refuse(store, "an entry is out of place");
    if (!verify_range(store, &from, &found) || found.size < scan->prefix.size ||
        memcmp(found.bytes, scan->prefix.bytes, scan->prefix.size) != 0)
        return false;
    scan->key = found;
    return true;
}

bool store_is_scratch(const Store *store)
{
    return !store->folder;
}
