#include "miner/engine/state.h"

#include <stdlib.h>

Miner *miner_new(const MinerOptions *options)
{
    Miner *miner = memory_zeroed(1, sizeof *miner);
    miner->options = *options;
    miner->reader = wal_reader_new(&options->source, &options->identity);
    miner->open.folder = options->spill_folder;
    miner->open.writes_folder = options->spill_folder != NULL;
    miner->open.memory_limit = options->memory_limit;
    miner->output = output_new(&miner->options);
    miner->replay.dictionary = options->dictionary;
    miner->replay.output = &miner->output;
    return miner;
}

void miner_free(Miner *miner)
{
    if (!miner)
        return;
    replay_free(&miner->replay);
    output_free(&miner->output);
    open_set_free(&miner->open);
    for (size_t at = 0; at < miner->database_count; at++)
        miner_free_database(&miner->databases[at]);
    free(miner->databases);
    map_free(&miner->skipped_xids, free);
    buffer_free(&miner->scratch);
    wal_reader_free(miner->reader);
    free(miner);
}

static bool follow_record(Miner *miner, const WalRecord *record, Error *error)
{
    miner->records++;
    miner->shut_down = false;
    if (record->xid != 0)
        miner_see_next_xid(miner, record->xid + 1);
    if (record->top_xid != 0)
        open_set_add_subxid(&miner->open, record->xid,
                            open_set_holder(&miner->open, record->top_xid, record->scn, miner->last_time));
    if (wal_record_is_of_index(record))
        return true;
    if (!miner_collect_pages(miner, record, error))
        return false;
    switch (record->manager) {
    case RMGR_HEAP:
    case RMGR_HEAP2:
        return miner_collect_heap(miner, record, error);
    case RMGR_TRANSACTION:
        return miner_follow_outcome(miner, record, error);
    default:
        return miner_follow_event(miner, record, error);
    }
}

bool miner_run(Miner *miner, Scn limit, uint64_t budget, MinerStop *stop, Error *error)
{
    const Scn start = wal_reader_next_start(miner->reader);
    for (;;) {
        if (miner->loading_count > 0 && !miner_finish_loads(miner, error))
            return false;
        const Scn next = wal_reader_next_start(miner->reader);
        if (next >= limit || next - start > budget) {
            *stop = next >= limit ? MINER_LIMIT : MINER_BUDGET;
            return true;
        }
        const WalRecord *record;
        if (!wal_reader_next(miner->reader, &record, error))
            return false;
        if (!record) {
            *stop = MINER_END_OF_LOG;
            return true;
        }
        if (!follow_record(miner, record, error))
            return false;
    }
}

bool miner_damage(const Miner *miner, uint32_t *timeline, Scn *first, Scn *last)
{
    const WalDamage *damage = wal_reader_damage(miner->reader);
    if (!damage)
        return false;
    *timeline = damage->timeline;
    *first = damage->first;
    *last = damage->last;
    return true;
}

static bool is_lost_at_fork(const OpenTransaction *transaction, const void *fork)
{
    return transaction->prepared_at == 0 || transaction->prepared_at >= *(const Scn *)fork;
}

/* A timeline begins at the end of a recovery, which only prepared transactions survive. The others must go now, since
 * the ids of those that began past the fork will be used again. */
Scn miner_cut_back(Miner *miner, Scn fork)
{
    WalPosition position = wal_reader_position(miner->reader);
    const bool goes_back = position.next > fork;
    if (goes_back && miner->last_binding >= fork)
        return miner->last_binding;
    if (goes_back) {
        open_set_end_where(&miner->open, is_lost_at_fork, &fork);
        position = (WalPosition){.next = fork};
        miner->shut_down = false;
    }
    wal_reader_seek(miner->reader, position);
    return 0;
}

MinerProgress miner_progress(const Miner *miner)
{
    return (MinerProgress){
        .next = wal_reader_position(miner->reader).next ? wal_reader_next_start(miner->reader) : 0,
        .last_record = wal_reader_position(miner->reader).previous,
        .wanted = wal_reader_wanted(miner->reader),
        .timeline = miner->timeline,
        .last_commit = miner->last_commit,
        .last_time = miner->last_time,
        .next_xid = miner->next_xid,
        .shut_down = miner->shut_down,
        .records = miner->records,
        .transactions = miner->output.transactions,
        .changes = miner->output.changes,
        .memory_bytes = miner->open.memory_bytes,
        .spilled_bytes = miner->open.spilled_bytes,
    };
}

bool miner_next_transaction(const Miner *miner, size_t *at, MinerTransaction *transaction)
{
    const MapSlot *slot;
    while ((slot = map_next(&miner->open.by_xid, at))) {
        const OpenTransaction *open = slot->value;
        if (open->database == 0)
            continue;
        *transaction = (MinerTransaction){
            .xid = miner_widen(miner, open->xid),
            .database_oid = open->database,
            .first_scn = open->first_scn,
            .first_time = open->first_time,
            .bytes = open->spool.memory.size + spool_spilled(&open->spool),
            .spilled_bytes = spool_spilled(&open->spool),
            .changes = open->changes,
            .prepared_as = open->gid,
            .skipped = open->drops_rows,
        };
        return true;
    }
    return false;
}

const MinerTableCount *miner_next_table(const Miner *miner, size_t *at)
{
    const MapSlot *slot;
    while ((slot = map_next(&miner->output.tables, at))) {
        const TableUse *use = slot->value;
        if (use->count.changes > 0)
            return &use->count;
    }
    return NULL;
}
