/* Turns a log into committed transactions: it reads records from a LogSource, keeps a Dictionary current, holds open
 * transactions within a memory limit, and writes each one to an Encoder at its commit.
 *
 * 1. It is deterministic: the same state and log give the same entries.
 * 2. Every call returns between transactions, so the queue, the dictionary and miner_save() agree at any return.
 * 3. After a failed miner_run() only miner_damage(), miner_progress() and miner_free() are allowed. Start again from
 * the saved state.
 * 4. It never commits the dictionary, and never flushes the encoder. */
#pragma once

#include "common/queue/encoder.h"
#include "common/rules/rule_set.h"
#include "miner/wal/source.h"

typedef struct Miner Miner;
typedef struct Dictionary Dictionary;

/* Everything here is borrowed, and must outlive the Miner. */
typedef struct {
    LogSource source;
    LogIdentity identity;
    Dictionary *dictionary;
    Encoder *encoder;
    const char *spill_folder; /* files there are append-only, and names are never reused; NULL for a scratch folder */
    uint64_t memory_limit;
    const char *build_root; /* what a MinerBuild's folder is relative to, so that a saved state can move; may be NULL */

    /* Each of these may be NULL. */
    /* Selects DDL, sequences and messages, which wants_table() is not asked about. It has no transformations. */
    const RuleSet *rules;
    /* Whether to write a table's changes of one kind. Asked again whenever the definition or the tag changes. */
    bool (*wants_table)(void *context, const Transaction *transaction, const Table *table, EntryKind kind);
    /* Whether to write a transaction at all. The dictionary follows it either way. */
    bool (*wants_transaction)(void *context, const Transaction *transaction);
    /* Called often inside a long commit. False makes miner_run() fail with ERROR_TRANSIENT and ECANCELED. */
    bool (*keep_going)(void *context);
    /* Called when a database's dictionary has become ready, before the next record is read. */
    bool (*note_ready)(void *context, Error *error);
    /* Called at the commit of a transaction that miner_skip_xid() named. */
    void (*note_skipped)(void *context, const Transaction *transaction);
    /* Called when an exclude of `rules` follows a table to a name that they would let pass. */
    void (*note_hidden)(void *context, const Transaction *transaction, const Table *table);
    void *context;
} MinerOptions;

/* A build that the dictionary has just been given. */
typedef struct {
    uint32_t database_oid;
    const char *database;
    const char *folder; /* the build's or the backup's, which must stay until the log has reached its end */
    uint32_t timeline;
    Scn start;          /* R: the redo point of the copy */
    Scn end;            /* E; 0 for a base backup, whose end is found in the log */
    uint64_t fence_xid; /* N; 0 to derive it from the log, as for a base backup or a standby */
} MinerBuild;

typedef enum {
    MINER_END_OF_LOG, /* the source has nothing more for now */
    MINER_LIMIT,      /* the next record starts at or after the limit */
    MINER_BUDGET,     /* there is more: call again */
} MinerStop;

typedef struct {
    Scn next;        /* where the next record starts: the required checkpoint, and the queue's `through` */
    Scn last_record; /* where the last one read starts: after a failure that is not damage, the one at fault */
    Scn wanted;      /* after MINER_END_OF_LOG, the first byte that the source lacks; it may be segments past `next` */
    uint32_t timeline;
    Scn last_commit;     /* the last commit record read, in any database */
    Timestamp last_time; /* of that commit */
    uint64_t next_xid;   /* one past the highest xid seen, with its epoch */
    bool shut_down;      /* the last record was a shutdown checkpoint */
    /* Since this Miner was made: */
    uint64_t records;
    uint64_t transactions;
    uint64_t changes;
    /* Held by open transactions now: */
    uint64_t memory_bytes;
    uint64_t spilled_bytes;
} MinerProgress;

typedef struct {
    uint32_t oid;
    const char *name;
    uint64_t fence_xid;  /* 0 until it is known */
    Scn start_scn;       /* every transaction that commits after this is whole; 0 until the build's end is read */
    bool start_is_final; /* no transaction from before the fence is still open */
    uint64_t skipped;    /* transactions that were marked as skipped */
} MinerDatabase;

/* Only transactions that have changed a captured database are known. */
typedef struct {
    uint64_t xid;
    uint32_t database_oid;
    Scn first_scn;
    Timestamp first_time; /* of the last commit or checkpoint before first_scn; 0 if there was none */
    uint64_t bytes;
    uint64_t spilled_bytes;
    uint64_t changes;
    const char *prepared_as; /* its gid, or NULL */
    bool skipped;
} MinerTransaction;

typedef struct {
    uint32_t database_oid;
    uint32_t oid;
    char *schema;
    char *name;
    uint64_t changes;
} MinerTableCount;

/* Starts with no database and no position. */
Miner *miner_new(const MinerOptions *options);
void miner_free(Miner *miner); /* accepts NULL */

/* The first build gives a new Miner its position. A later one may be added at any position up to its start. */
MUST_CHECK bool miner_add_database(Miner *miner, const MinerBuild *build, Error *error);
/* Forgets the database and its open transactions. The caller drops it from the dictionary. */
void miner_drop_database(Miner *miner, uint32_t database_oid);
/* An open or future transaction whose commit is to give only its DDL and a MARK_SKIPPED. Its rows are dropped. */
void miner_skip_xid(Miner *miner, uint64_t xid);

/* Reads the records that start before limit, and about budget bytes of log at most. */
MUST_CHECK bool miner_run(Miner *miner, Scn limit, uint64_t budget, MinerStop *stop, Error *error);
/* After a failed run: whether the log itself failed a check, and in which file. A record that spans two segments may
 * be spoilt by either, so first and last may lie in different ones. */
bool miner_damage(const Miner *miner, uint32_t *timeline, Scn *first, Scn *last);
/* Tells the miner that the log now forks at this SCN, before it reads on. At or past its position that only drops
 * bytes read ahead. Returns 0 on success. If a commit or a catalog change that was mined lies past the fork, it
 * returns the SCN of the last one, and nothing is changed. */
MUST_CHECK Scn miner_cut_back(Miner *miner, Scn fork);

/* Appends the state, having synced the spill files that it names. */
MUST_CHECK bool miner_save(Miner *miner, Buffer *state, Error *error);
/* Call once that state is durable. It removes the spill files that only earlier states named. */
MUST_CHECK bool miner_saved(Miner *miner, Error *error);
/* On a new Miner, with the dictionary as it was at the save. It cuts spill files back, and removes unknown ones.
 * With read_only it changes nothing in spill_folder, and spills to a scratch folder. */
MUST_CHECK bool miner_restore(Miner *miner, const void *state, size_t size, bool read_only, Error *error);

/* What these return is borrowed until the Miner next changes. */
MinerProgress miner_progress(const Miner *miner);
/* False past the last. */
bool miner_database_at(const Miner *miner, size_t index, MinerDatabase *database);
/* for (size_t at = 0; miner_next_transaction(miner, &at, &open);) visits the open transactions, in no order. */
bool miner_next_transaction(const Miner *miner, size_t *at, MinerTransaction *transaction);
/* The same for the tables written since this Miner was made. NULL past the last. */
const MinerTableCount *miner_next_table(const Miner *miner, size_t *at);
