/* Commits, aborts and prepares. */
#include "miner/engine/state.h"

#include <stdlib.h>

Transaction miner_transaction_at(const Miner *miner, const MinedDatabase *database, const WalRecord *record)
{
    return (Transaction){
        .commit_scn = record->scn,
        .commit_time = miner->last_time,
        .system_id = miner->options.identity.system_id,
        .timeline = miner->timeline,
        .database_oid = database->oid,
        .database = database->name,
        .tag = "",
    };
}

bool miner_origin_name(Miner *miner, const WalRecord *record, uint32_t database, const char **name, Error *error)
{
    *name = "";
    if (record->origin == 0)
        return true;
    buffer_clear(&miner->scratch);
    if (!dictionary_origin_name(miner->options.dictionary, database, record->origin, &miner->scratch, error))
        return false;
    *name = buffer_text(&miner->scratch);
    return true;
}

static bool begin_output(Miner *miner, const MinedDatabase *database, const WalRecord *record, const WalOutcome *commit,
                         Error *error)
{
    Transaction transaction = miner_transaction_at(miner, database, record);
    transaction.xid = miner_widen(miner, commit->xid);
    const OpenTransaction *open = open_set_find(&miner->open, commit->xid);
    transaction.tag = open && open->tags.size > 0 ? books_committed_tag(&open->tags, commit) : NULL;
    if (!transaction.tag && !miner_origin_name(miner, record, database->oid, &transaction.tag, error))
        return false;
    output_begin(&miner->output, &transaction);
    return true;
}

static bool mark_skipped(Miner *miner, MinedDatabase *database, Scn scn, Error *error)
{
    database->skipped++;
    if (miner->output.transaction.xid < database->fence_xid)
        database->start_scn = scn;
    else if (miner->options.note_skipped)
        miner->options.note_skipped(miner->options.context, &miner->output.transaction);
    return output_detail(&miner->output, ENTRY_MARK, scn, json_pack("{s:s}", "mark", MARK_SKIPPED), error);
}

static bool commit_captured(Miner *miner, MinedDatabase *database, const WalRecord *record, const WalOutcome *commit,
                            Error *error)
{
    const bool skipped = miner_skips(miner, database, commit->xid);
    return begin_output(miner, database, record, commit, error) &&
           (!skipped || mark_skipped(miner, database, record->scn, error)) &&
           replay_commit(&miner->replay, &miner->open, commit, record->scn, !skipped, error) &&
           replay_sequences(&miner->replay, &database->sequences, error) && output_commit(&miner->output, error);
}

/* A transaction of any database can change the shared catalogs. */
static bool commit_uncaptured(Miner *miner, const WalRecord *record, const WalOutcome *commit, Error *error)
{
    output_begin(&miner->output, NULL);
    return replay_commit(&miner->replay, &miner->open, commit, record->scn, false, error);
}

static void notice_catalog_changes(Miner *miner)
{
    for (size_t at = 0; at < miner->database_count; at++) {
        const DatabaseInfo *info = dictionary_database(miner->options.dictionary, miner->databases[at].oid);
        miner->databases[at].is_gone = !info || info->state == DATABASE_DROPPED;
    }
}

static bool follow_commit(Miner *miner, const WalRecord *record, const WalOutcome *commit, Error *error)
{
    if (!commit->has_database)
        return miner_refuse_level(record->scn, error);
    const size_t subxid_count = wal_outcome_subxid_count(commit);
    miner_see_next_xid(miner, (subxid_count > 0 ? wal_outcome_subxid(commit, subxid_count - 1) : commit->xid) + 1);
    miner->last_commit = record->scn;
    miner->last_time = commit->time;
    MinedDatabase *database = miner_ready_database(miner, commit->database);
    if (!dictionary_begin_transaction(miner->options.dictionary, record->scn, commit->xid, commit->subxids.data,
                                      subxid_count, error) ||
        !(database ? commit_captured(miner, database, record, commit, error)
                   : commit_uncaptured(miner, record, commit, error)))
        return false;
    if (database || miner->replay.changed_catalogs || miner->loading_count > 0)
        miner->last_binding = record->scn;
    if (miner->replay.changed_catalogs)
        notice_catalog_changes(miner);
    return true;
}

static void end_transaction(Miner *miner, uint32_t xid)
{
    OpenTransaction *transaction = open_set_find(&miner->open, xid);
    if (transaction)
        open_set_end(&miner->open, transaction);
}

static bool drop_files(Miner *miner, WalBytes locators, Error *error)
{
    for (Cursor cursor = wal_cursor(locators); cursor.left > 0;) {
        const FileId file = file_of(wal_take_locator(&cursor));
        MinedDatabase *database = miner_ready_database(miner, file.database);
        if (database)
            sequences_remove(&database->sequences, file.tablespace, file.number);
        if (!dictionary_file_dropped(miner->options.dictionary, file, error))
            return false;
    }
    return true;
}

static bool clear_away(Miner *miner, const WalRecord *record, const WalOutcome *outcome, Error *error)
{
    if (outcome->was_prepared && open_set_find(&miner->open, outcome->xid))
        miner->last_binding = record->scn;
    end_transaction(miner, outcome->xid);
    for (size_t at = 0; at < wal_outcome_subxid_count(outcome); at++)
        end_transaction(miner, wal_outcome_subxid(outcome, at));
    if (miner->skipped_xids.count > 0)
        free(map_remove(&miner->skipped_xids, outcome->xid));
    return drop_files(miner, outcome->dropped_files, error);
}

static void follow_prepare(Miner *miner, const WalRecord *record, const WalOutcome *prepare)
{
    OpenTransaction *transaction = open_set_find(&miner->open, prepare->xid);
    if (!transaction)
        return;
    free(transaction->gid);
    transaction->gid = string_copy(prepare->gid);
    transaction->prepared_at = record->scn;
}

bool miner_follow_outcome(Miner *miner, const WalRecord *record, Error *error)
{
    WalOutcome outcome;
    if (!wal_outcome_decode(record, &outcome, error))
        return false;
    switch (outcome.kind) {
    case WAL_OUTCOME_COMMIT:
        return follow_commit(miner, record, &outcome, error) && clear_away(miner, record, &outcome, error);
    case WAL_OUTCOME_ABORT:
        return clear_away(miner, record, &outcome, error);
    case WAL_OUTCOME_PREPARE:
        follow_prepare(miner, record, &outcome);
        return true;
    default:
        return true;
    }
}
