/* Opening, committing and pruning. */
#include "dict/dictionary.h"

#include "dict/ddl/versions.h"
#include "dict/internal.h"

#include <stdlib.h>

static bool append_state(Store *store, Buffer *state, Error *error)
{
    const Key key = key_in(NO_OWNER, SPACE_STATE);
    const Datum stored = store_get(store, &key);
    buffer_add(state, stored.bytes, stored.size);
    return store_check(store, error);
}

bool dictionary_open(const char *folder, Dictionary **dictionary, Error *error)
{
    Store *store = NULL;
    *dictionary = NULL;
    if (!store_open(folder, &store, error))
        return false;
    Dictionary *opened = memory_zeroed(1, sizeof *opened);
    opened->store = store;
    databases_read(opened);
    if (!store_check(store, error)) {
        dictionary_close(opened);
        return false;
    }
    *dictionary = opened;
    return true;
}

void dictionary_close(Dictionary *dictionary)
{
    if (!dictionary)
        return;
    databases_free(dictionary);
    pending_free(&dictionary->pending);
    store_close(dictionary->store);
    buffer_free(&dictionary->old_row);
    buffer_free(&dictionary->new_row);
    free(dictionary);
}

bool dictionary_commit(Dictionary *dictionary, const void *state, size_t size, Error *error)
{
    if (dictionary_ddl_pending(dictionary))
        store_damaged(dictionary->store, "it is being saved in the middle of a transaction");
    const Key key = key_in(NO_OWNER, SPACE_STATE);
    store_put(dictionary->store, &key, state, size);
    return store_commit(dictionary->store, error);
}

bool dictionary_state(Dictionary *dictionary, Buffer *state, Error *error)
{
    return append_state(dictionary->store, state, error);
}

bool dictionary_read_state(const char *folder, Buffer *state, Error *error)
{
    Store *store = NULL;
    const bool read = store_open_unowned(folder, &store, error) && (!store || append_state(store, state, error));
    store_close(store);
    return read;
}

bool dictionary_copy(const char *folder, const char *copy, Error *error)
{
    return store_copy(folder, copy, error);
}

static uint64_t prune_database(Database *database, Scn scn)
{
    if (database->first_scn != 0 && database->first_scn < scn) {
        database->first_scn = scn;
        database_save(database);
    }
    return versions_prune(database, scn);
}

bool dictionary_prune_history(Dictionary *dictionary, Scn scn, uint64_t *count, Error *error)
{
    for (size_t i = 0; i < dictionary->database_count; i++)
        *count += prune_database(dictionary->databases[i], scn);
    Database *database;
    for (Scan scan = database_scan(); (database = database_next(dictionary->store, &scan)); database_free(database))
        *count += database->removed ? prune_database(database, scn) : 0;
    return store_check(dictionary->store, error);
}
