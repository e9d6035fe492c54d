/* Records that belong to no table and end no transaction. */
#include "miner/engine/state.h"

#include "miner/wal/event.h"

bool miner_refuse_level(Scn scn, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Set wal_level = logical on the source and restart it. Then start again from a new build or "
                     "base backup: the changes in between are not in the log.",
                     "cannot mine past %s, where the source ran with wal_level below logical", scn_text(scn).text);
}

static void follow_checkpoint(Miner *miner, const WalEvent *event)
{
    /* Only a checkpoint says the epoch. Records before it may have later ids than it has. */
    const uint64_t stated = event->checkpoint.next_xid;
    const uint64_t seen = miner->next_xid ? xid_widen((uint32_t)miner->next_xid, stated) : stated;
    miner->next_xid = seen > stated ? seen : stated;
    miner->timeline = event->checkpoint.timeline;
    miner->shut_down = event->checkpoint.shutdown;
    if (event->checkpoint.time > miner->last_time)
        miner->last_time = event->checkpoint.time;
}

static void follow_backup_end(Miner *miner, Scn backup_start)
{
    for (size_t at = 0; at < miner->database_count; at++) {
        MinedDatabase *database = &miner->databases[at];
        if (database->build_end == 0 && database->build_start == backup_start)
            database->build_end = wal_reader_position(miner->reader).next;
    }
}

static bool is_older(const OpenTransaction *transaction, const void *oldest_xid)
{
    return xid_precedes(transaction->xid, *(const uint32_t *)oldest_xid);
}

/* A transaction that a crash ended has no abort record. This is where it shows. */
static bool follow_running(Miner *miner, const WalEvent *event, Error *error)
{
    const uint32_t oldest = event->running.oldest_xid;
    miner_see_next_xid(miner, event->running.next_xid);
    open_set_end_where(&miner->open, is_older, &oldest);
    for (size_t at = 0; at < miner->database_count; at++) {
        MinedDatabase *database = &miner->databases[at];
        if (database->start_scn != 0 && miner_widen(miner, oldest) >= database->fence_xid)
            database->start_is_final = true;
        sequences_drop_orphans(&database->sequences, oldest);
    }
    return dictionary_oldest_running(miner->options.dictionary, oldest, error);
}

static void follow_sequence(Miner *miner, const WalRecord *record, const WalEvent *event)
{
    MinedDatabase *database = miner_ready_database(miner, event->sequence.locator.database);
    /* What an unlogged sequence logs is the state that a crash resets it to. */
    if (!database || record->block_count == 0 || record->blocks[0].fork != WAL_MAIN_FORK)
        return;
    const SequenceValue value = {
        .scn = record->scn,
        .last_value = event->sequence.last_value,
        .tablespace = event->sequence.locator.tablespace,
        .file = event->sequence.locator.file,
        .next_xid = (uint32_t)miner->next_xid,
        .is_called = event->sequence.is_called,
        .is_fresh = true,
    };
    sequences_put(&database->sequences, &value);
}

static bool follow_message(Miner *miner, const WalRecord *record, const WalEvent *event, Error *error)
{
    if (event->message.transactional) {
        Change change = {.header.kind = CHANGE_MESSAGE, .first = event->message.prefix, event->message.content};
        return miner_hold(miner, record, event->message.database, &change, error);
    }
    const MinedDatabase *database = miner_ready_database(miner, event->message.database);
    if (!database)
        return true;
    Transaction transaction = miner_transaction_at(miner, database, record);
    if (!miner_origin_name(miner, record, database->oid, &transaction.tag, error))
        return false;
    miner->last_binding = record->scn;
    output_begin(&miner->output, &transaction);
    return output_message(&miner->output, record->scn, event->message.prefix, event->message.content, false, error) &&
           output_commit(&miner->output, error);
}

bool miner_follow_event(Miner *miner, const WalRecord *record, Error *error)
{
    Dictionary *dictionary = miner->options.dictionary;
    WalEvent event;
    if (!wal_event_decode(record, &event, error))
        return false;
    switch (event.kind) {
    case WAL_EVENT_NONE:
        break;
    case WAL_EVENT_CHECKPOINT:
        follow_checkpoint(miner, &event);
        break;
    case WAL_EVENT_PROMOTION:
        miner->timeline = event.promoted_timeline;
        break;
    case WAL_EVENT_BACKUP_END:
        follow_backup_end(miner, event.backup_start);
        break;
    case WAL_EVENT_SETTINGS:
        return event.level_is_logical || miner_refuse_level(record->scn, error);
    case WAL_EVENT_RUNNING:
        return follow_running(miner, &event, error);
    case WAL_EVENT_FILE_CREATED:
        return dictionary_file_created(dictionary, file_of(event.created), error);
    case WAL_EVENT_FILE_MAP:
        return dictionary_map_updated(dictionary, event.map.database, event.map.contents.data, event.map.contents.size,
                                      error);
    case WAL_EVENT_SEQUENCE:
        follow_sequence(miner, record, &event);
        break;
    case WAL_EVENT_MESSAGE:
        return follow_message(miner, record, &event, error);
    }
    return true;
}
