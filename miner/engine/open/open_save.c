/* Small transactions are saved in the state itself. The others are spilled, so that each byte is written only once
 * however many saves a transaction lives through. */
#include "miner/engine/open/open_set.h"

#include "common/base/text.h"

#include <stdlib.h>

enum {
    MAX_SAVED_IN_STATE = 32 * 1024
};

static void add_bytes(Buffer *state, const void *bytes, size_t size)
{
    buffer_add_u32(state, (uint32_t)size);
    buffer_add(state, bytes, size);
}

static void take_bytes(Cursor *state, Buffer *bytes)
{
    const WalBytes taken = wal_take(state, cursor_u32(state), 1);
    buffer_add(bytes, taken.data, taken.size);
}

static bool save_transaction(OpenSet *set, OpenTransaction *transaction, Buffer *state, Error *error)
{
    Spool *spool = &transaction->spool;
    if ((spool->memory.size > MAX_SAVED_IN_STATE && !open_set_spill(set, transaction, error)) ||
        !spool_sync(spool, error))
        return false;
    buffer_add_u32(state, transaction->xid);
    buffer_add_u64(state, transaction->first_scn);
    buffer_add_u64(state, (uint64_t)transaction->first_time);
    buffer_add_u32(state, transaction->database);
    buffer_add_u64(state, transaction->changes);
    buffer_add_u8(state, transaction->drops_rows);
    buffer_add_u64(state, transaction->prepared_at);
    buffer_add_string(state, transaction->gid ? transaction->gid : "");
    add_bytes(state, transaction->tags.data, transaction->tags.size);
    add_bytes(state, spool->memory.data, spool->memory.size);
    buffer_add_u64(state, spool->file_size);
    return true;
}

bool open_set_save(OpenSet *set, Buffer *state, Error *error)
{
    if (!set->writes_folder)
        return error_set(error, ERROR_FAILED, NULL, "cannot save a miner that has no spill folder of its own");
    buffer_add_u32(state, (uint32_t)set->by_xid.count);
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&set->by_xid, &at));) {
        if (!save_transaction(set, slot->value, state, error))
            return false;
    }
    subxids_prune(&set->subxids, &set->by_xid);
    add_bytes(state, set->subxids.runs, set->subxids.count * sizeof *set->subxids.runs);
    if (set->has_new_files && !folder_sync(set->folder, error))
        return false;
    set->has_new_files = false;
    return true;
}

bool open_set_saved(OpenSet *set, Error *error)
{
    for (size_t at = 0; at < set->ended_files.count; at++) {
        if (!file_remove(set->ended_files.names[at], error))
            return false;
    }
    name_list_free(&set->ended_files);
    return true;
}

static bool restore_transaction(OpenSet *set, Cursor *state, Error *error)
{
    const uint32_t xid = cursor_u32(state);
    const Scn first_scn = cursor_u64(state);
    const Timestamp first_time = (Timestamp)cursor_u64(state);
    if (state->overrun || open_set_find(set, xid)) {
        state->overrun = true;
        return true;
    }
    OpenTransaction *transaction = open_set_holder(set, xid, first_scn, first_time);
    transaction->database = cursor_u32(state);
    transaction->changes = cursor_u64(state);
    transaction->drops_rows = cursor_u8(state);
    transaction->prepared_at = cursor_u64(state);
    const char *gid = cursor_string(state);
    transaction->gid = transaction->prepared_at ? string_copy(gid) : NULL;
    take_bytes(state, &transaction->tags);
    take_bytes(state, &transaction->spool.memory);
    set->memory_bytes += transaction->spool.memory.capacity;
    const uint64_t file_size = cursor_u64(state);
    set->spilled_bytes += file_size;
    return file_size == 0 || spool_adopt(&transaction->spool, open_set_spill_path(set, transaction).text, file_size,
                                         set->writes_folder, error);
}

static bool is_in_use(const OpenSet *set, const char *name, const char *path)
{
    const char *dash = strchr(name, '-');
    uint64_t xid;
    if (!dash || !text_parse_u64(dash + 1, &xid))
        return false;
    const OpenTransaction *transaction = open_set_find(set, (uint32_t)xid);
    return transaction && text_equal(transaction->spool.path, path);
}

static bool remove_unknown_files(const OpenSet *set, Error *error)
{
    NameList files = {0};
    bool done = !path_exists(set->folder) || folder_list(set->folder, &files, error);
    for (size_t at = 0; done && at < files.count; at++) {
        const Path path = path_format("%s/%s", set->folder, files.names[at]);
        done = is_in_use(set, files.names[at], path.text) || file_remove(path.text, error);
    }
    name_list_free(&files);
    return done;
}

bool open_set_restore(OpenSet *set, Cursor *state, Error *error)
{
    for (uint32_t left = cursor_u32(state); left > 0 && !state->overrun; left--) {
        if (!restore_transaction(set, state, error))
            return false;
    }
    const WalBytes runs = wal_take(state, cursor_u32(state), 1);
    set->subxids.count = set->subxids.capacity = runs.size / sizeof *set->subxids.runs;
    set->subxids.runs = runs.size > 0 ? memory_copy(runs.data, runs.size) : NULL;
    return state->overrun || !set->writes_folder || remove_unknown_files(set, error);
}
