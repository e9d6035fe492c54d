/* Opening, closing and copying a store. */
#include "common/io/folder.h"
#include "common/json/document.h"
#include "dict/store/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    FIRST_MAP_SIZE = 1 << 20,
    FIRST_SCRATCH_MAP_SIZE = 256 << 20,
    FILE_MODE = 0600,
};

Path store_data_path(const char *folder)
{
    return path_format("%s/data.mdb", folder);
}

static bool open_environment(Store *store, const char *path, unsigned flags, size_t map_size)
{
    return store_succeeded(store, mdb_env_create(&store->environment), "open") &&
           (map_size == 0 || store_succeeded(store, mdb_env_set_mapsize(store->environment, map_size), "open")) &&
           store_succeeded(store, mdb_env_open(store->environment, path, flags, FILE_MODE), "open") &&
           store_succeeded(store, mdb_reader_check(store->environment, NULL), "open");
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
    return stat(store_data_path(folder).text, &status) == 0 ? status.st_size > 0 : errno != ENOENT;
}

static bool open_folder(Store *store)
{
    Error error;
    const bool is_new = !has_data(store->folder);
    if (!folder_create(store->folder, &error))
        return store_fail(store, &error);
    return (is_new || verify_meta(store)) && open_environment(store, store->folder, 0, is_new ? FIRST_MAP_SIZE : 0) &&
           (!is_new || folder_sync(store->folder, &error) || store_fail(store, &error));
}

static bool has_entries(Store *store)
{
    MDB_stat tree;
    return store_begin(store) && mdb_stat(store->transaction, store->map, &tree) == MDB_SUCCESS && tree.ms_entries > 0;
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
    } else if (found == 0 && has_entries(store)) {
        verify_refuse(store, "it has no version");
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

static bool finish_open(Store *opened, const Key *below, Store **store, Error *error)
{
    if (opened->folder && store_begin(opened))
        verify_pages(opened, below);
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
    return finish_open(opened, NULL, store, error);
}

static bool open_reader(const char *folder, const Key *below, Store **store, Error *error)
{
    *store = NULL;
    if (!has_data(folder))
        return true;
    Store *opened = store_new(folder, true);
    if (verify_meta(opened))
        open_environment(opened, folder, MDB_RDONLY, 0);
    return finish_open(opened, below, store, error);
}

bool store_open_snapshot(const char *folder, Store **store, Error *error)
{
    return open_reader(folder, NULL, store, error);
}

bool store_open_unowned(const char *folder, Store **store, Error *error)
{
    const Key first_owned = key_in(NO_OWNER + 1, 0);
    return open_reader(folder, &first_owned, store, error);
}

void store_close(Store *store)
{
    if (!store)
        return;
    store_abandon(store);
    if (store->environment)
        mdb_env_close(store->environment);
    journal_free(&store->journal);
    tally_free(&store->tally);
    free(store->folder);
    free(store);
}

/* A compacting copy needs only a reader's slot, where a plain one waits for the writer. */
static bool copy_into(Store *store, const File *file, Error *error)
{
    store_abandon(store);
    int code;
    do
        code = mdb_env_copyfd2(store->environment, file->descriptor, MDB_CP_COMPACT);
    while (code == MDB_MAP_RESIZED && (code = mdb_env_set_mapsize(store->environment, 0)) == MDB_SUCCESS);
    store_succeeded(store, code, "copy");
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
    const bool copied = file_open(&file, store_data_path(copy).text, O_WRONLY | O_CREAT | O_EXCL, error) &&
                        copy_into(store, &file, error) && folder_sync(copy, error);
    file_close(&file);
    store_close(store);
    return copied;
}
