/* The inside of a Miner, shared by the files of this folder. */
#pragma once

#include "miner/engine/commit/replay.h"
#include "miner/engine/xid.h"
#include "miner/wal/reader.h"

typedef struct {
    uint32_t oid;
    char *name;
    char *folder;
    Scn build_start;
    Scn build_end; /* 0 until a base backup's is found */
    uint64_t fence_xid;
    Scn start_scn; /* 0 while its dictionary is loading */
    bool start_is_final;
    bool is_gone; /* dropped on the source, where its OID may be used again */
    uint64_t skipped;
    Sequences sequences;
} MinedDatabase;

struct Miner {
    MinerOptions options;
    WalReader *reader;
    uint32_t timeline;
    uint64_t next_xid; /* its epoch is a guess until a checkpoint or a fence gives it */
    Scn last_commit;
    Timestamp last_time;
    Scn last_binding; /* the last record whose effect miner_cut_back() cannot take back */
    bool shut_down;
    uint64_t records;

    MinedDatabase *databases;
    size_t database_count;
    size_t database_capacity;
    size_t loading_count;
    Map skipped_xids; /* by their low half, to a copy of the whole */

    OpenSet open;
    MinerOutput output;
    Replay replay;
    Buffer scratch;
};

/* NULL unless the database is captured and its dictionary is ready. */
static inline MinedDatabase *miner_ready_database(const Miner *miner, uint32_t oid)
{
    for (size_t at = 0; at < miner->database_count; at++) {
        MinedDatabase *database = &miner->databases[at];
        if (database->oid == oid)
            return database->start_scn != 0 && !database->is_gone ? database : NULL;
    }
    return NULL;
}

static inline uint64_t miner_widen(const Miner *miner, uint32_t xid)
{
    return xid_widen(xid, miner->next_xid);
}

static inline void miner_see_next_xid(Miner *miner, uint32_t next)
{
    if (miner->next_xid == 0)
        miner->next_xid = next;
    else if (xid_precedes((uint32_t)miner->next_xid, next))
        miner->next_xid = miner_widen(miner, next);
}

static inline FileId file_of(WalLocator locator)
{
    return (FileId){locator.tablespace, locator.database, locator.file};
}

/* databases.c */
NEVER_NULL MinedDatabase *miner_new_database(Miner *miner, uint32_t oid, const char *name, const char *folder);
void miner_free_database(MinedDatabase *database);
/* Makes ready each database whose build ends at or before the reader's position. */
MUST_CHECK bool miner_finish_loads(Miner *miner, Error *error);
/* Whether the transaction's rows are left out, because it began before the fence or is to be skipped. */
bool miner_skips(const Miner *miner, const MinedDatabase *database, uint32_t xid);

/* collect.c */
/* For every record: gives the dictionary the images and new pages of its catalogs. */
MUST_CHECK bool miner_collect_pages(Miner *miner, const WalRecord *record, Error *error);
MUST_CHECK bool miner_collect_heap(Miner *miner, const WalRecord *record, Error *error);
/* Keeps a change of a user's, of which the caller has set the kind and what belongs to that kind. */
MUST_CHECK bool miner_hold(Miner *miner, const WalRecord *record, uint32_t database, Change *change, Error *error);

/* outcomes.c and events.c */
MUST_CHECK bool miner_follow_outcome(Miner *miner, const WalRecord *record, Error *error);
MUST_CHECK bool miner_follow_event(Miner *miner, const WalRecord *record, Error *error);
/* A transaction of that database at the record's SCN, with no xid and no tag. */
Transaction miner_transaction_at(const Miner *miner, const MinedDatabase *database, const WalRecord *record);
/* The name of the record's replication origin, or "". It is borrowed until the next record. */
MUST_CHECK bool miner_origin_name(Miner *miner, const WalRecord *record, uint32_t database, const char **name,
                                  Error *error);
/* ERROR_FAILED, with the remedy. Returns false. */
bool miner_refuse_level(Scn scn, Error *error);
