/* A Miner's saved state, version 1: its position, its databases, the xids to skip, and its open transactions. Integers
 * are little-endian, and each list starts with a u32 count. */
#include "miner/engine/state.h"

#include "common/base/remedies.h"
#include "common/json/document.h"

enum {
    STATE_FORMAT_VERSION = 1
};

static void save_position(const Miner *miner, Buffer *state)
{
    const WalPosition position = wal_reader_position(miner->reader);
    buffer_add_u64(state, position.next);
    buffer_add_u64(state, position.previous);
    buffer_add_u32(state, miner->timeline);
    buffer_add_u64(state, miner->next_xid);
    buffer_add_u64(state, miner->last_commit);
    buffer_add_u64(state, (uint64_t)miner->last_time);
    buffer_add_u64(state, miner->last_binding);
    buffer_add_u8(state, miner->shut_down);
}

static void restore_position(Miner *miner, Cursor *state)
{
    WalPosition position;
    position.next = cursor_u64(state);
    position.previous = cursor_u64(state);
    wal_reader_seek(miner->reader, position);
    miner->timeline = cursor_u32(state);
    miner->next_xid = cursor_u64(state);
    miner->last_commit = cursor_u64(state);
    miner->last_time = (Timestamp)cursor_u64(state);
    miner->last_binding = cursor_u64(state);
    miner->shut_down = cursor_u8(state);
}

static void save_database(const MinedDatabase *database, Buffer *state)
{
    buffer_add_u32(state, database->oid);
    buffer_add_string(state, database->name);
    buffer_add_string(state, database->folder);
    buffer_add_u64(state, database->build_start);
    buffer_add_u64(state, database->build_end);
    buffer_add_u64(state, database->fence_xid);
    buffer_add_u64(state, database->start_scn);
    buffer_add_u8(state, database->start_is_final);
    buffer_add_u8(state, database->is_gone);
    buffer_add_u64(state, database->skipped);
    sequences_save(&database->sequences, state);
}

static void restore_database(Miner *miner, Cursor *state)
{
    const uint32_t oid = cursor_u32(state);
    const char *name = cursor_string(state);
    MinedDatabase *database = miner_new_database(miner, oid, name, cursor_string(state));
    database->build_start = cursor_u64(state);
    database->build_end = cursor_u64(state);
    database->fence_xid = cursor_u64(state);
    database->start_scn = cursor_u64(state);
    database->start_is_final = cursor_u8(state);
    database->is_gone = cursor_u8(state);
    database->skipped = cursor_u64(state);
    sequences_restore(&database->sequences, state);
    miner->loading_count += database->start_scn == 0;
}

bool miner_save(Miner *miner, Buffer *state, Error *error)
{
    buffer_add_u32(state, STATE_FORMAT_VERSION);
    save_position(miner, state);
    buffer_add_u32(state, (uint32_t)miner->database_count);
    for (size_t at = 0; at < miner->database_count; at++)
        save_database(&miner->databases[at], state);
    buffer_add_u32(state, (uint32_t)miner->skipped_xids.count);
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&miner->skipped_xids, &at));)
        buffer_add_u64(state, *(const uint64_t *)slot->value);
    return open_set_save(&miner->open, state, error);
}

bool miner_saved(Miner *miner, Error *error)
{
    return open_set_saved(&miner->open, error);
}

bool miner_restore(Miner *miner, const void *state, size_t size, bool read_only, Error *error)
{
    Cursor cursor = cursor_over(state, size);
    const uint32_t version = cursor_u32(&cursor);
    if (version > STATE_FORMAT_VERSION)
        return format_too_new(error, "the miner's saved state", version, STATE_FORMAT_VERSION);
    miner->open.writes_folder &= !read_only;
    restore_position(miner, &cursor);
    for (uint32_t left = cursor_u32(&cursor); left > 0 && !cursor.overrun; left--)
        restore_database(miner, &cursor);
    for (uint32_t left = cursor_u32(&cursor); left > 0 && !cursor.overrun; left--)
        miner_skip_xid(miner, cursor_u64(&cursor));
    if (!open_set_restore(&miner->open, &cursor, error))
        return false;
    if (cursor.overrun || cursor.left > 0)
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "the miner's saved state is damaged");
    return true;
}
