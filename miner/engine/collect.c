/* Heap records, as they are read: a catalog's go through the dictionary's shadow, and a user's are kept raw. */
#include "miner/engine/state.h"

#include "miner/wal/heap.h"
#include "miner/wal/image.h"

static bool is_tracked(const Miner *miner, WalLocator locator)
{
    return !output_known_file(&miner->output, file_of(locator)) &&
           dictionary_tracks(miner->options.dictionary, file_of(locator));
}

static bool set_page(Miner *miner, const WalRecord *record, const WalBlock *block, Error *error)
{
    uint8_t page[WAL_PAGE_SIZE];
    const bool has_image = block->image.size > 0;
    miner->last_binding = record->scn;
    return (!has_image || wal_image_restore(record, block, page, error)) &&
           dictionary_set_page(miner->options.dictionary, file_of(block->locator), block->number,
                               has_image ? page : NULL, error);
}

bool miner_collect_pages(Miner *miner, const WalRecord *record, Error *error)
{
    for (const WalBlock *block = record->blocks; block < record->blocks + record->block_count; block++) {
        if ((block->image.size > 0 || block->will_init) && block->fork == WAL_MAIN_FORK &&
            is_tracked(miner, block->locator) && !set_page(miner, record, block, error))
            return false;
    }
    return true;
}

static OpenTransaction *holder_of(Miner *miner, const WalRecord *record, const MinedDatabase *database)
{
    OpenTransaction *transaction = open_set_holder(&miner->open, record->xid, record->scn, miner->last_time);
    if (database && transaction->database == 0) {
        transaction->database = database->oid;
        transaction->drops_rows = miner_skips(miner, database, transaction->xid);
    }
    return transaction;
}

static bool feed_catalog_tuples(Miner *miner, const WalRecord *record, const WalHeap *heap, HeapChange *change,
                                Error *error)
{
    Dictionary *dictionary = miner->options.dictionary;
    if (heap->kind != WAL_HEAP_MULTI_INSERT)
        return dictionary_heap_change(dictionary, change, &miner->scratch, error);
    Cursor tuples = wal_cursor(heap->block->data);
    for (size_t at = 0; at < heap->tuple_count; at++) {
        const WalBytes tuple = change->has_image ? (WalBytes){0} : wal_heap_next_tuple(heap->block->data, &tuples);
        if (tuples.overrun)
            return wal_record_malformed(record, "tuples", error);
        change->offset = heap->offsets.size ? load_u16(heap->offsets.data + at * sizeof(uint16_t)) : (uint16_t)(at + 1);
        change->data = tuple.data;
        change->size = tuple.size;
        if (!dictionary_heap_change(dictionary, change, &miner->scratch, error))
            return false;
    }
    return true;
}

static bool collect_catalog_change(Miner *miner, const WalRecord *record, const WalHeap *heap, Error *error)
{
    static const HeapChangeKind KINDS[] = {
        [WAL_HEAP_INSERT] = HEAP_CHANGE_INSERT,   [WAL_HEAP_MULTI_INSERT] = HEAP_CHANGE_INSERT,
        [WAL_HEAP_UPDATE] = HEAP_CHANGE_UPDATE,   [WAL_HEAP_DELETE] = HEAP_CHANGE_DELETE,
        [WAL_HEAP_INPLACE] = HEAP_CHANGE_INPLACE,
    };
    if (heap->kind == WAL_HEAP_CONFIRM)
        return true;
    const WalBlock *block = heap->block;
    HeapChange change = {
        .kind = KINDS[heap->kind],
        .scn = record->scn,
        .xid = record->xid,
        .file = file_of(block->locator),
        .block = block->number,
        .offset = heap->offset,
        .old_block = heap->old_block ? heap->old_block->number : block->number,
        .old_offset = heap->old_offset,
        .update_flags = heap->flags,
        .has_image = block->image.size > 0,
        .data = block->data.data,
        .size = block->data.size,
    };
    miner->last_binding = record->scn;
    buffer_clear(&miner->scratch);
    if (!feed_catalog_tuples(miner, record, heap, &change, error))
        return false;
    if (miner->scratch.size == 0)
        return true;
    const Change held = {
        .header = {.scn = record->scn, .xid = record->xid, .kind = CHANGE_CATALOG},
        .first = {miner->scratch.data, (uint32_t)miner->scratch.size},
    };
    OpenTransaction *transaction = holder_of(miner, record, miner_ready_database(miner, block->locator.database));
    return open_set_add(&miner->open, transaction, &held, error);
}

static bool note_tag(Miner *miner, OpenTransaction *transaction, const Change *change, Error *error)
{
    const FileId file = {change->header.tablespace, transaction->database, change->header.file};
    const Relation *relation;
    if (!dictionary_relation(miner->options.dictionary, file, &relation, error))
        return false;
    const Book book = relation->kind == RELATION_TABLE ? book_of(relation) : BOOK_OTHER;
    if (book == BOOK_PROGRESS)
        books_note_tag(relation, change->header.xid, change->first, &transaction->tags);
    else if (book == BOOK_NONE)
        output_know_file(&miner->output, file, relation);
    return true;
}

static uint64_t count_of(const Change *change)
{
    switch (change->header.kind) {
    case CHANGE_MULTI_INSERT:
        return change->header.count;
    case CHANGE_TOAST:
    case CHANGE_SPECULATION:
    case CHANGE_CANCEL:
        return 0;
    default:
        return 1;
    }
}

static inline bool hold(Miner *miner, const WalRecord *record, uint32_t database, Change *change, bool may_tag,
                        Error *error)
{
    const MinedDatabase *mined = miner_ready_database(miner, database);
    if (!mined)
        return true;
    if (record->xid == 0)
        return wal_record_malformed(record, "transaction id", error);
    OpenTransaction *transaction = holder_of(miner, record, mined);
    transaction->changes += count_of(change);
    if (transaction->drops_rows)
        return true;
    change->header.scn = record->scn;
    change->header.xid = record->xid;
    return (!may_tag || note_tag(miner, transaction, change, error)) &&
           open_set_add(&miner->open, transaction, change, error);
}

bool miner_hold(Miner *miner, const WalRecord *record, uint32_t database, Change *change, Error *error)
{
    return hold(miner, record, database, change, false, error);
}

/* 0 for what the server did not log for decoding: a system catalog's rows, and those that VACUUM FULL moves. */
static ChangeKind kind_of(const WalHeap *heap)
{
    switch (heap->kind) {
    case WAL_HEAP_INSERT:
        if (!(heap->flags & WAL_INSERT_LOGICAL))
            return 0;
        if (heap->flags & WAL_INSERT_TOAST)
            return CHANGE_TOAST;
        return heap->flags & WAL_INSERT_SPECULATIVE ? CHANGE_SPECULATION : CHANGE_INSERT;
    case WAL_HEAP_MULTI_INSERT:
        return heap->flags & WAL_INSERT_LOGICAL ? CHANGE_MULTI_INSERT : 0;
    case WAL_HEAP_UPDATE:
        return heap->flags & WAL_UPDATE_LOGICAL ? CHANGE_UPDATE : 0;
    case WAL_HEAP_DELETE:
        return heap->flags & WAL_DELETE_SPECULATIVE ? CHANGE_CANCEL : CHANGE_DELETE;
    case WAL_HEAP_CONFIRM:
        return CHANGE_CONFIRM;
    default:
        return 0;
    }
}

static bool collect_row(Miner *miner, const WalRecord *record, const WalHeap *heap, ChangeKind kind, bool is_known,
                        Error *error)
{
    const WalLocator locator = heap->block->locator;
    const bool has_tuple = kind != CHANGE_DELETE && kind != CHANGE_CANCEL && kind != CHANGE_CONFIRM;
    if (has_tuple && heap->block->data.size == 0)
        return wal_record_malformed(record, "tuple", error);
    Change change = {
        .header = {.tablespace = locator.tablespace,
                   .file = locator.file,
                   .count = heap->tuple_count,
                   .kind = (uint8_t)kind,
                   .flags = heap->flags},
        .first = has_tuple ? heap->block->data : (WalBytes){0},
        .second = heap->old_tuple,
    };
    const bool may_tag = !is_known && (kind == CHANGE_INSERT || kind == CHANGE_UPDATE);
    return hold(miner, record, locator.database, &change, may_tag, error);
}

static bool collect_truncate(Miner *miner, const WalRecord *record, Error *error)
{
    WalTruncate truncate;
    if (!wal_truncate_decode(record, &truncate, error))
        return false;
    Change change = {.header.kind = CHANGE_TRUNCATE, .first = truncate.tables};
    change.header.flags =
        (truncate.cascade ? TRUNCATE_CASCADE : 0) | (truncate.restart_identity ? TRUNCATE_RESTART_IDENTITY : 0);
    return miner_hold(miner, record, truncate.database, &change, error);
}

bool miner_collect_heap(Miner *miner, const WalRecord *record, Error *error)
{
    WalHeap heap;
    if (!wal_heap_decode(record, &heap, error))
        return false;
    if (heap.kind == WAL_HEAP_OTHER)
        return true;
    if (heap.kind == WAL_HEAP_TRUNCATE)
        return collect_truncate(miner, record, error);
    const FileId file = file_of(heap.block->locator);
    const TableUse *known = output_known_file(&miner->output, file);
    if (known)
        output_prefetch(&miner->output, known);
    else if (dictionary_tracks(miner->options.dictionary, file))
        return collect_catalog_change(miner, record, &heap, error);
    const ChangeKind kind = kind_of(&heap);
    return kind == 0 || collect_row(miner, record, &heap, kind, known != NULL, error);
}
