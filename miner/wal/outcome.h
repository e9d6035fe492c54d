/* The records that end or prepare a transaction. */
#pragma once

#include "common/base/clock.h"
#include "miner/wal/record.h"

typedef enum {
    WAL_OUTCOME_NONE, /* another record of RMGR_TRANSACTION */
    WAL_OUTCOME_COMMIT,
    WAL_OUTCOME_ABORT, /* of a whole transaction, or of a subtransaction and its children */
    WAL_OUTCOME_PREPARE,
} WalOutcomeKind;

typedef struct {
    WalOutcomeKind kind;
    uint32_t xid;
    bool was_prepared; /* it is COMMIT PREPARED or ROLLBACK PREPARED */
    bool has_database; /* always, for a commit at wal_level = logical */
    uint32_t database;
    Timestamp time;
    WalBytes subxids;       /* the subtransactions that share this outcome, oldest first */
    WalBytes dropped_files; /* locators */
    const char *gid;        /* of a prepare */
} WalOutcome;

static inline size_t wal_outcome_subxid_count(const WalOutcome *outcome)
{
    return outcome->subxids.size / sizeof(uint32_t);
}

static inline uint32_t wal_outcome_subxid(const WalOutcome *outcome, size_t index)
{
    return load_u32(outcome->subxids.data + index * sizeof(uint32_t));
}

/* For a record of RMGR_TRANSACTION. */
MUST_CHECK bool wal_outcome_decode(const WalRecord *record, WalOutcome *outcome, Error *error);
