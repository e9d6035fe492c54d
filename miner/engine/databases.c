/* A database is loading until the log reaches its build's end. From then on its transactions are collected, and those
 * from its fence on are whole. */
#include "miner/engine/state.h"

#include <stdlib.h>

MinedDatabase *miner_new_database(Miner *miner, uint32_t oid, const char *name, const char *folder)
{
    miner->databases =
        memory_grow(miner->databases, &miner->database_capacity, miner->database_count + 1, sizeof *miner->databases);
    MinedDatabase *database = &miner->databases[miner->database_count++];
    *database = (MinedDatabase){.oid = oid, .name = string_copy(name), .folder = string_copy(folder)};
    return database;
}

void miner_free_database(MinedDatabase *database)
{
    free(database->name);
    free(database->folder);
    sequences_free(&database->sequences);
}

bool miner_add_database(Miner *miner, const MinerBuild *build, Error *error)
{
    const WalPosition position = wal_reader_position(miner->reader);
    if (position.next > build->start && wal_reader_next_start(miner->reader) != build->start)
        return error_set(error, ERROR_FAILED, "Run `placer-ship build` again.",
                         "cannot use the build of database \"%s\" at %s, since mining has reached %s", build->database,
                         scn_text(build->start).text, scn_text(position.next).text);
    if (position.next == 0) {
        wal_reader_seek(miner->reader, (WalPosition){.next = build->start});
        miner->timeline = build->timeline;
        miner->next_xid = build->fence_xid;
    }
    miner_drop_database(miner, build->database_oid);
    MinedDatabase *database = miner_new_database(miner, build->database_oid, build->database, build->folder);
    database->build_start = build->start;
    database->build_end = build->end;
    database->fence_xid = build->fence_xid;
    miner->loading_count++;
    return true;
}

static bool is_of_database(const OpenTransaction *transaction, const void *oid)
{
    return transaction->database == *(const uint32_t *)oid;
}

void miner_drop_database(Miner *miner, uint32_t database_oid)
{
    for (size_t at = 0; at < miner->database_count; at++) {
        MinedDatabase *database = &miner->databases[at];
        if (database->oid != database_oid)
            continue;
        miner->loading_count -= database->start_scn == 0;
        miner_free_database(database);
        memmove(database, database + 1, (--miner->database_count - at) * sizeof *database);
        open_set_end_where(&miner->open, is_of_database, &database_oid);
        return;
    }
}

bool miner_finish_loads(Miner *miner, Error *error)
{
    const Scn next = wal_reader_next_start(miner->reader);
    for (size_t at = 0; at < miner->database_count; at++) {
        MinedDatabase *database = &miner->databases[at];
        if (database->start_scn != 0 || database->build_end == 0 || next < database->build_end)
            continue;
        const char *root = miner->options.build_root;
        const Path folder = path_format("%s%s%s", root ? root : "", root ? "/" : "", database->folder);
        if (!dictionary_finish_load(miner->options.dictionary, database->oid, folder.text, database->build_end, error))
            return error_prefix(error, "could not load the dictionary of database \"%s\"", database->name);
        if (database->fence_xid == 0)
            database->fence_xid = miner->next_xid;
        database->start_scn = database->build_end;
        miner->last_binding = wal_reader_position(miner->reader).previous;
        miner->loading_count--;
        if (miner->options.note_ready && !miner->options.note_ready(miner->options.context, error))
            return false;
    }
    return true;
}

bool miner_database_at(const Miner *miner, size_t index, MinerDatabase *database)
{
    if (index >= miner->database_count)
        return false;
    const MinedDatabase *mined = &miner->databases[index];
    *database = (MinerDatabase){
        .oid = mined->oid,
        .name = mined->name,
        .fence_xid = mined->fence_xid,
        .start_scn = mined->start_scn,
        .start_is_final = mined->start_is_final,
        .skipped = mined->skipped,
    };
    return true;
}

void miner_skip_xid(Miner *miner, uint64_t xid)
{
    /* An operator may give it as the server's views do, without its epoch. */
    const uint64_t whole = xid > UINT32_MAX ? xid : miner_widen(miner, (uint32_t)xid);
    free(map_put(&miner->skipped_xids, (uint32_t)xid, memory_copy(&whole, sizeof whole)));
    OpenTransaction *transaction = open_set_find(&miner->open, (uint32_t)xid);
    if (transaction && miner_widen(miner, transaction->xid) == whole)
        transaction->drops_rows = true;
}

bool miner_skips(const Miner *miner, const MinedDatabase *database, uint32_t xid)
{
    const uint64_t whole = miner_widen(miner, xid);
    const uint64_t *skipped = miner->skipped_xids.count > 0 ? map_get(&miner->skipped_xids, xid) : NULL;
    return whole < database->fence_xid || (skipped && *skipped == whole);
}
