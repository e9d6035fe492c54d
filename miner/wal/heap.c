#include "miner/wal/heap.h"

enum {
    OPCODE_MASK = 0x70,
    STARTS_PAGE = 0x80,
    HEAP2_MULTI_INSERT = 0x50,
    TUPLE_FIXED_SIZE = 5,
    TRUNCATE_CASCADES = 0x01,
    TRUNCATE_RESTARTS = 0x02,
};

static WalHeapKind kind_of(const WalRecord *record)
{
    static const WalHeapKind BY_OPCODE[] = {WAL_HEAP_INSERT, WAL_HEAP_DELETE,  WAL_HEAP_UPDATE, WAL_HEAP_TRUNCATE,
                                            WAL_HEAP_UPDATE, WAL_HEAP_CONFIRM, WAL_HEAP_OTHER,  WAL_HEAP_INPLACE};
    const uint8_t opcode = record->info & OPCODE_MASK;
    if (record->manager == RMGR_HEAP)
        return BY_OPCODE[opcode >> 4];
    return opcode == HEAP2_MULTI_INSERT ? WAL_HEAP_MULTI_INSERT : WAL_HEAP_OTHER;
}

/* An update and a delete begin alike. */
static void decode_old_position(Cursor *main, uint16_t *offset, uint8_t *flags)
{
    cursor_take(main, sizeof(uint32_t)); /* xmax */
    *offset = cursor_u16(main);
    cursor_take(main, sizeof(uint8_t)); /* lock bits */
    *flags = cursor_u8(main);
}

static void decode_update(const WalRecord *record, Cursor *main, WalHeap *heap)
{
    decode_old_position(main, &heap->old_offset, &heap->flags);
    cursor_take(main, sizeof(uint32_t)); /* the new tuple's xmax */
    heap->offset = cursor_u16(main);
    const WalBlock *other = wal_record_block(record, 1);
    heap->old_block = other && other->fork == WAL_MAIN_FORK ? other : heap->block;
    if (heap->flags & (WAL_UPDATE_OLD_FULL | WAL_UPDATE_OLD_KEY))
        heap->old_tuple = wal_take(main, (uint32_t)main->left, 1);
}

static void decode_delete(Cursor *main, WalHeap *heap)
{
    decode_old_position(main, &heap->offset, &heap->flags);
    if (heap->flags & (WAL_DELETE_OLD_FULL | WAL_DELETE_OLD_KEY))
        heap->old_tuple = wal_take(main, (uint32_t)main->left, 1);
}

static void decode_multi_insert(const WalRecord *record, Cursor *main, WalHeap *heap)
{
    heap->flags = cursor_u8(main);
    cursor_take(main, 1); /* padding */
    heap->tuple_count = cursor_u16(main);
    if (!(record->info & STARTS_PAGE))
        heap->offsets = wal_take(main, heap->tuple_count, sizeof(uint16_t));
}

bool wal_heap_decode(const WalRecord *record, WalHeap *heap, Error *error)
{
    *heap = (WalHeap){.kind = kind_of(record), .block = wal_record_block(record, 0)};
    Cursor main = wal_cursor(record->main);
    switch (heap->kind) {
    case WAL_HEAP_OTHER:
    case WAL_HEAP_TRUNCATE:
        return true;
    case WAL_HEAP_INSERT:
        heap->offset = cursor_u16(&main);
        heap->flags = cursor_u8(&main);
        break;
    case WAL_HEAP_MULTI_INSERT:
        decode_multi_insert(record, &main, heap);
        break;
    case WAL_HEAP_UPDATE:
        decode_update(record, &main, heap);
        break;
    case WAL_HEAP_DELETE:
        decode_delete(&main, heap);
        break;
    case WAL_HEAP_CONFIRM:
    case WAL_HEAP_INPLACE:
        heap->offset = cursor_u16(&main);
        break;
    }
    if (main.overrun || !heap->block || heap->block->fork != WAL_MAIN_FORK)
        return wal_record_malformed(record, "heap data", error);
    return true;
}

bool wal_truncate_decode(const WalRecord *record, WalTruncate *truncate, Error *error)
{
    Cursor main = wal_cursor(record->main);
    truncate->database = cursor_u32(&main);
    const uint32_t count = cursor_u32(&main);
    const uint8_t flags = cursor_u8(&main);
    cursor_take(&main, 3); /* padding */
    truncate->tables = wal_take(&main, count, sizeof(uint32_t));
    truncate->cascade = flags & TRUNCATE_CASCADES;
    truncate->restart_identity = flags & TRUNCATE_RESTARTS;
    return !main.overrun || wal_record_malformed(record, "truncate data", error);
}

WalBytes wal_heap_next_tuple(WalBytes data, Cursor *cursor)
{
    cursor_take(cursor, (data.size - cursor->left) % 2);
    const uint16_t size = cursor_u16(cursor);
    return wal_take(cursor, TUPLE_FIXED_SIZE + size, 1);
}
