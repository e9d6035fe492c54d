/* The records that change rows. */
#pragma once

#include "miner/wal/record.h"

typedef enum {
    WAL_HEAP_OTHER, /* locking, pruning, freezing: no row changes */
    WAL_HEAP_INSERT,
    WAL_HEAP_MULTI_INSERT,
    WAL_HEAP_UPDATE,
    WAL_HEAP_DELETE,
    WAL_HEAP_CONFIRM, /* a speculative insert succeeded */
    WAL_HEAP_INPLACE,
    WAL_HEAP_TRUNCATE,
} WalHeapKind;

/* What each kind's flags mean. */
enum {
    WAL_INSERT_ENDS_BATCH = 0x02,
    WAL_INSERT_SPECULATIVE = 0x04,
    WAL_INSERT_LOGICAL = 0x08, /* logged for logical decoding: a user's row, with its tuple */
    WAL_INSERT_TOAST = 0x10,

    WAL_UPDATE_OLD_FULL = 0x04,
    WAL_UPDATE_OLD_KEY = 0x08,
    WAL_UPDATE_LOGICAL = 0x10,

    WAL_DELETE_OLD_FULL = 0x02,
    WAL_DELETE_OLD_KEY = 0x04,
    WAL_DELETE_SPECULATIVE = 0x08, /* takes back a speculative insert */
};

typedef struct {
    WalHeapKind kind;
    uint8_t flags;
    const WalBlock *block;     /* for an update, the new tuple's. Its data is the new tuple or tuples. */
    const WalBlock *old_block; /* for an update */
    uint16_t offset;
    uint16_t old_offset;
    uint16_t tuple_count; /* of a multi-insert */
    WalBytes offsets;     /* of a multi-insert, as u16; empty if they count from 1 */
    WalBytes old_tuple;   /* the replica identity, if it was logged */
} WalHeap;

typedef struct {
    uint32_t database;
    bool cascade;
    bool restart_identity;
    WalBytes tables; /* OIDs, as u32 */
} WalTruncate;

/* For a record of RMGR_HEAP or RMGR_HEAP2. With WAL_HEAP_OTHER and WAL_HEAP_TRUNCATE, only the kind is set. */
MUST_CHECK bool wal_heap_decode(const WalRecord *record, WalHeap *heap, Error *error);
MUST_CHECK bool wal_truncate_decode(const WalRecord *record, WalTruncate *truncate, Error *error);

/* The next tuple of a multi-insert, from a cursor over its block's data. Empty after an overrun. */
WalBytes wal_heap_next_tuple(WalBytes data, Cursor *cursor);
