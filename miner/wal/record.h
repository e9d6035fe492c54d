/* One WAL record, split into its block references and main data. Everything borrows the record's bytes. */
#pragma once

#include "common/base/cursor.h"
#include "common/base/scn.h"
#include "miner/wal/version.h"

enum {
    WAL_PAGE_SIZE = 8192, /* of the log's pages, and of the data pages that it holds images of */
    WAL_RECORD_HEADER_SIZE = 24,
    WAL_MAX_BLOCKS = 33,
    WAL_MAIN_FORK = 0,
    WAL_OPCODE_MASK = 0xF0,
};

/* The resource managers whose records matter here. */
typedef enum {
    RMGR_XLOG = 0,
    RMGR_TRANSACTION = 1,
    RMGR_STORAGE = 2,
    RMGR_FILE_MAP = 7,
    RMGR_STANDBY = 8,
    RMGR_HEAP2 = 9,
    RMGR_HEAP = 10,
    RMGR_SEQUENCE = 15,
    RMGR_MESSAGE = 21,
} ResourceManager;

typedef struct {
    const uint8_t *data;
    uint32_t size;
} WalBytes;

typedef struct {
    uint32_t tablespace;
    uint32_t database; /* 0 for a shared catalog */
    uint32_t file;
} WalLocator;

typedef struct {
    WalLocator locator;
    uint32_t number;
    uint8_t id;
    uint8_t fork;
    bool will_init; /* the record starts the page afresh */
    uint8_t image_flags;
    uint16_t hole_offset;
    uint16_t hole_size;
    WalBytes image; /* empty if there is none */
    WalBytes data;
} WalBlock;

typedef struct {
    const WalVersion *version;
    Scn scn;
    WalBytes bytes;   /* all of it, from the header on */
    uint32_t xid;     /* 0 outside a transaction */
    uint32_t top_xid; /* on a subtransaction's first record; else 0 */
    uint16_t origin;  /* the replication origin's id, or 0 */
    uint8_t info;
    uint8_t manager;
    WalBytes main;
    size_t block_count;
    WalBlock blocks[WAL_MAX_BLOCKS];
} WalRecord;

/* Fills in the rest from version, scn and bytes, which hold at least a header. */
MUST_CHECK bool wal_record_parse(WalRecord *record, Error *error);
/* ERROR_CORRUPT: the record passed its checksum, but cannot be what it claims. Returns false. */
bool wal_record_malformed(const WalRecord *record, const char *what, Error *error);

/* The built-in index methods are numbered from 11 to 17, around the sequences. */
static inline bool wal_record_is_of_index(const WalRecord *record)
{
    return record->manager > RMGR_HEAP && record->manager <= 17 && record->manager != RMGR_SEQUENCE;
}

/* Ids may have gaps. NULL if the record has no such block. */
static inline const WalBlock *wal_record_block(const WalRecord *record, uint8_t id)
{
    for (size_t i = 0; i < record->block_count; i++) {
        if (record->blocks[i].id == id)
            return &record->blocks[i];
    }
    return NULL;
}

static inline Cursor wal_cursor(WalBytes bytes)
{
    return cursor_over(bytes.data, bytes.size);
}

/* Borrows count items of item_size bytes; empty after an overrun. */
static inline WalBytes wal_take(Cursor *cursor, uint32_t count, uint32_t item_size)
{
    const size_t size = (size_t)count * item_size;
    const uint8_t *data = cursor_take(cursor, size);
    return (WalBytes){.data = data, .size = data ? (uint32_t)size : 0};
}

static inline WalLocator wal_take_locator(Cursor *cursor)
{
    WalLocator locator;
    locator.tablespace = cursor_u32(cursor);
    locator.database = cursor_u32(cursor);
    locator.file = cursor_u32(cursor);
    return locator;
}
