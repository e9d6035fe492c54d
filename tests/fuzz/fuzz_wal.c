/* The input describes records: a resource manager u8, info u8, a size u16 and a body. They get valid framing and
 * checksums, so that they reach the decoders. Then the input's first bytes spoil the log, and it is read again. */
#include "miner/wal/event.h"
#include "miner/wal/heap.h"
#include "miner/wal/image.h"
#include "miner/wal/outcome.h"
#include "tests/unit/sample_log.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A record lies inside a larger buffer, where a sanitizer would not see a part that reaches past it. */
static void check_inside(WalBytes bytes, WalBytes record)
{
    if (bytes.size > 0 && (bytes.data < record.data || bytes.data + bytes.size > record.data + record.size))
        abort();
}

static void decode_heap(const WalRecord *record, Error *error)
{
    WalHeap heap;
    WalTruncate truncate;
    if (!wal_heap_decode(record, &heap, error))
        return;
    check_inside(heap.old_tuple, record->bytes);
    check_inside(heap.offsets, record->bytes);
    if (heap.kind == WAL_HEAP_TRUNCATE && wal_truncate_decode(record, &truncate, error))
        check_inside(truncate.tables, record->bytes);
    if (heap.kind == WAL_HEAP_MULTI_INSERT) {
        for (Cursor tuples = wal_cursor(heap.block->data); !tuples.overrun;)
            check_inside(wal_heap_next_tuple(heap.block->data, &tuples), record->bytes);
    }
}

static void decode(const WalRecord *record)
{
    Error error;
    WalOutcome outcome;
    WalEvent event;
    uint8_t page[WAL_PAGE_SIZE];
    check_inside(record->main, record->bytes);
    for (const WalBlock *block = record->blocks; block < record->blocks + record->block_count; block++) {
        check_inside(block->data, record->bytes);
        check_inside(block->image, record->bytes);
        if (block->image.size > 0 && !wal_image_restore(record, block, page, &error))
            return;
    }
    if (record->manager == RMGR_HEAP || record->manager == RMGR_HEAP2) {
        decode_heap(record, &error);
    } else if (record->manager == RMGR_TRANSACTION && wal_outcome_decode(record, &outcome, &error)) {
        check_inside(outcome.subxids, record->bytes);
        check_inside(outcome.dropped_files, record->bytes);
    } else if (wal_event_decode(record, &event, &error) && event.kind == WAL_EVENT_MESSAGE) {
        check_inside(event.message.content, record->bytes);
    }
}

static void read_all(SampleLog *log)
{
    WalReader *reader = sample_log_reader(log);
    const WalRecord *record;
    Error error;
    while (wal_reader_next(reader, &record, &error) && record)
        decode(record);
    wal_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    const size_t spoilt_at = cursor_u16(&input);
    const uint8_t spoilt_bits = cursor_u8(&input);
    SampleLog log = {0};
    while (input.left > 0 && !input.overrun) {
        const uint8_t manager = cursor_u8(&input);
        const uint8_t info = cursor_u8(&input);
        const WalBytes body = wal_take(&input, cursor_u16(&input), 1);
        sample_log_add(&log, manager, info, 1000, body.data, body.size);
    }
    read_all(&log);
    if (log.bytes.size > 0) {
        log.bytes.data[spoilt_at % log.bytes.size] ^= spoilt_bits;
        log.is_finished = spoilt_bits & 1;
        read_all(&log);
    }
    buffer_free(&log.bytes);
    return 0;
}
