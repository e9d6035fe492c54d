#include "dict/store/store.h"

#include "common/base/crc32c.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "dict/store/journal.h"

#include <errno.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DAMAGE_HINT \
    "Restore the home from a backup with \"placer restore\", or start again from a new \"placer-ship build\"."

enum {
    FIRST_MAP_SIZE = 1 << 20,
    FIRST_SCRATCH_MAP_SIZE = 256 << 20,
    LARGEST_MAP_STEP = 1 << 30,
    LARGEST_VALUE = 1 << 30,
    FILE_MODE = 0600,
};

struct Store {
    char *folder; /* NULL for scratch */
    bool read_only;
    MDB_env *environment;
    MDB_txn *transaction; /* begun on first use */
    MDB_cursor *cursor;
    MDB_dbi map;
    Journal journal;
    int replay_code;
    bool failed;
    Error failure;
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

/* Takes an LMDB result, and says whether it is a success. */
static bool succeeded(Store *store, int code, const char *action)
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

static void abandon(Store *store)
{
    if (store->cursor)
        mdb_cursor_close(store->cursor);
    if (store->transaction)
        mdb_txn_abort(store->transaction);
    store->cursor = NULL;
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
    return succeeded(store, code, "read") &&
           succeeded(store, mdb_dbi_open(store->transaction, NULL, 0, &store->map), "read") &&
           succeeded(store, mdb_cursor_open(store->transaction, store->map, &store->cursor), "read");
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

/* Through the cursor, a key near the last one is found without a search from the root. */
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
    abandon(store);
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
    mdb_cursor_close(store->cursor);
    const int code = mdb_txn_commit(store->transaction);
    store->cursor = NULL;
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
    succeeded(store, code, "write");
    journal_clear(&store->journal);
}

bool store_commit(Store *store, Error *error)
{
    const bool wrote = !journal_is_empty(&store->journal);
    commit(store);
    /* A reader that was killed would keep every later page from being reused. */
    if (wrote && store->folder && !store->failed)
        succeeded(store, mdb_reader_check(store->environment, NULL), "check the readers of");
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
    if (!succeeded(store, code, "write") || !journal_is_large(&store->journal))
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
    const int code = mdb_cursor_get(store->cursor, key, &data, operation);
    if (code == MDB_NOTFOUND || !succeeded(store, code, "read"))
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

static Path data_path(const char *folder)
{
    return path_format("%s/data.mdb", folder);
}

/* Reading the map past the end of a file that was cut short would end the process, where zeros read as damage. A sound
 * file may lack its last pages too, if they are free, so its length proves nothing. */
static void pad_file(Store *store)
{
    MDB_envinfo info;
    MDB_stat layout;
    File file = {0};
    uint64_t size = 0;
    Error ignored;
    mdb_env_info(store->environment, &info);
    mdb_env_stat(store->environment, &layout);
    const uint64_t wanted = ((uint64_t)info.me_last_pgno + 1) * layout.ms_psize;
    if (file_open(&file, data_path(store->folder).text, O_WRONLY, &ignored) && file_size(&file, &size, &ignored) &&
        size < wanted)
        (void)fallocate(file.descriptor, 0, (off_t)wanted - 1, 1);
    file_close(&file);
}

static bool open_environment(Store *store, const char *path, unsigned flags, size_t map_size)
{
    return succeeded(store, mdb_env_create(&store->environment), "open") &&
           (map_size == 0 || succeeded(store, mdb_env_set_mapsize(store->environment, map_size), "open")) &&
           succeeded(store, mdb_env_open(store->environment, path, flags, FILE_MODE), "open") &&
           succeeded(store, mdb_reader_check(store->environment, NULL), "open");
}

/* The file has no name, so even a kill leaves nothing behind. */
static bool open_scratch(Store *store)
{
    File file = {0};
    Error error;
    if (!file_open_scratch(&file, NULL, &error))
        return store_fail(store, &error);
    const bool opened = open_environment(store, path_format("/proc/self/fd/%d", file.descriptor).text,
                                         MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, FIRST_SCRATCH_MAP_SIZE);
    file_close(&file);
    return opened;
}

static bool has_data(const char *folder)
{
    struct stat status;
    return stat(data_path(folder).text, &status) == 0 ? status.st_size > 0 : errno != ENOENT;
}

static bool open_folder(Store *store)
{
    Error error;
    const bool is_new = !has_data(store->folder);
    if (!folder_create(store->folder, &error))
        return store_fail(store, &error);
    return open_environment(store, store->folder, 0, is_new ? FIRST_MAP_SIZE : 0) &&
           (!is_new || folder_sync(store->folder, &error) || store_fail(store, &error));
}

static void check_version(Store *store)
{
    const Key key = key_in(NO_OWNER, SPACE_VERSION);
    const Datum stored = store_get(store, &key);
    Cursor cursor = cursor_over(stored.bytes, stored.size);
    const uint32_t found = cursor_u32(&cursor);
    const uint32_t current = STORE_FORMAT_VERSION;
    Error error;
    if (found > current) {
        format_too_new(&error, "the dictionary", found, current);
        store_fail(store, &error);
    } else if (found == 0 && !store->read_only) {
        store_put(store, &key, &current, sizeof current);
    }
}

static Store *store_new(const char *folder, bool read_only)
{
    Store *store = memory_zeroed(1, sizeof *store);
    store->folder = folder ? string_copy(folder) : NULL;
    store->read_only = read_only;
    return store;
}

static bool finish_open(Store *opened, Store **store, Error *error)
{
    if (opened->folder && !opened->failed)
        pad_file(opened);
    check_version(opened);
    *store = store_check(opened, error) ? opened : NULL;
    if (!*store)
        store_close(opened);
    return *store != NULL;
}

bool store_open(const char *folder, Store **store, Error *error)
{
    Store *opened = store_new(folder, false);
    if (folder)
        open_folder(opened);
    else
        open_scratch(opened);
    return finish_open(opened, store, error);
}

bool store_open_snapshot(const char *folder, Store **store, Error *error)
{
    *store = NULL;
    if (!has_data(folder))
        return true;
    Store *opened = store_new(folder, true);
    open_environment(opened, folder, MDB_RDONLY, 0);
    return finish_open(opened, store, error);
}

void store_close(Store *store)
{
    if (!store)
        return;
    abandon(store);
    if (store->environment)
        mdb_env_close(store->environment);
    journal_free(&store->journal);
    free(store->folder);
    free(store);
}

/* A compacting copy needs only a reader's slot, where a plain one waits for the writer. */
static bool copy_into(Store *store, const File *file, Error *error)
{
    abandon(store);
    int code;
    do
        code = mdb_env_copyfd2(store->environment, file->descriptor, MDB_CP_COMPACT);
    while (code == MDB_MAP_RESIZED && (code = mdb_env_set_mapsize(store->environment, 0)) == MDB_SUCCESS);
    succeeded(store, code, "copy");
    return store_check(store, error) && file_sync(file, error);
}

bool store_copy(const char *folder, const char *copy, Error *error)
{
    Store *store = NULL;
    if (!folder_create(copy, error) || !store_open_snapshot(folder, &store, error))
        return false;
    if (!store)
        return true;
    File file = {0};
    const bool copied = file_open(&file, data_path(copy).text, O_WRONLY | O_CREAT | O_EXCL, error) &&
                        copy_into(store, &file, error) && folder_sync(copy, error);
    file_close(&file);
    store_close(store);
    return copied;
}
