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

enum {
    WAL_LOCATOR_SIZE = 12,
};

typedef struct {
    WalOutcomeKind kind;
    uint32_t xid;
    bool was_prepared;
    bool has_database; /* always, for a commit at wal_level = logical */
    uint32_t database;
    Timestamp time;
    WalBytes subxids;       /* as u32: the subtransactions that share this outcome */
    WalBytes dropped_files; /* locators */
    const char *gid;        /* of a prepare */
} WalOutcome;

/* For a record of RMGR_TRANSACTION. */
MUST_CHECK bool wal_outcome_decode(const WalRecord *record, WalOutcome *outcome, Error *error);
