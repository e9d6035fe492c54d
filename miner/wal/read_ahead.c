#include "miner/wal/read_ahead.h"

#include "common/base/conveyor.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 128 * 1024
};

/* In a batch each record is its size, its start, the position after it, its version, and its bytes. */
enum {
    LABEL_SIZE = sizeof(uint32_t) + 2 * sizeof(Scn) + sizeof(WalVersion *)
};

struct ReadAhead {
    pthread_t thread;
    WalReader *reader; /* the thread's */
    Conveyor *batches;
    Cursor batch;
    WalRecord record;
};

/* False if the batch is the last. */
static bool fill_batch(WalReader *reader, Buffer *batch)
{
    Error ignored;
    while (batch->size < BATCH_SIZE) {
        const WalRecord *record;
        if (!wal_reader_next(reader, &record, &ignored) || !record)
            return false;
        const bool header_is_enough = wal_record_is_of_index(record) && record->top_xid == 0;
        const uint32_t size = header_is_enough ? WAL_RECORD_HEADER_SIZE : record->bytes.size;
        const Scn next = wal_reader_position(reader).next;
        uint8_t *at = buffer_reserve(batch, LABEL_SIZE + (size_t)size);
        batch->size += LABEL_SIZE + (size_t)size;
        at = mempcpy(at, &size, sizeof size);
        at = mempcpy(at, &record->scn, sizeof(Scn));
        at = mempcpy(at, &next, sizeof next);
        memcpy(mempcpy(at, &record->version, sizeof(WalVersion *)), record->bytes.data, size);
    }
    return true;
}

static void *read_batches(void *context)
{
    Conveyor *batches = ((ReadAhead *)context)->batches;
    WalReader *reader = ((ReadAhead *)context)->reader;
    bool has_more = true;
    for (Buffer *shared; has_more && (shared = conveyor_load(batches)); conveyor_send(batches)) {
        Buffer batch = *shared; /* whose cache line the other thread reads */
        has_more = fill_batch(reader, &batch);
        *shared = batch;
    }
    conveyor_close(batches);
    return NULL;
}

static void free_read_ahead(ReadAhead *ahead)
{
    conveyor_free(ahead->batches);
    wal_reader_free(ahead->reader);
    free(ahead);
}

ReadAhead *read_ahead_start(const LogSource *source, const LogIdentity *identity, WalPosition position)
{
    ReadAhead *ahead = memory_zeroed(1, sizeof *ahead);
    ahead->reader = wal_reader_new(source, identity);
    ahead->batches = conveyor_new();
    wal_reader_seek(ahead->reader, position);
    wal_reader_split_only_indexes(ahead->reader);
    if (pthread_create(&ahead->thread, NULL, read_batches, ahead) == 0)
        return ahead;
    free_read_ahead(ahead);
    return NULL;
}

const WalRecord *read_ahead_next(ReadAhead *ahead, WalPosition *position)
{
    while (ahead->batch.left == 0) {
        const Buffer *batch = conveyor_receive(ahead->batches);
        if (!batch)
            return NULL;
        ahead->batch = cursor_over(batch->data, batch->size);
    }
    cursor_prefetch(&ahead->batch);
    const uint8_t *label = ahead->batch.next;
    const uint32_t size = load_u32(label);
    WalRecord *record = &ahead->record;
    record->scn = position->previous = load_u64(label + sizeof size);
    position->next = load_u64(label + sizeof size + sizeof(Scn));
    memcpy(&record->version, label + sizeof size + 2 * sizeof(Scn), sizeof(WalVersion *));
    record->bytes = (WalBytes){label + LABEL_SIZE, size};
    cursor_take(&ahead->batch, LABEL_SIZE + (size_t)size);
    Error ignored;
    return wal_record_parse(record, &ignored) ? record : NULL;
}

void read_ahead_stop(ReadAhead *ahead)
{
    if (!ahead)
        return;
    conveyor_close(ahead->batches);
    pthread_join(ahead->thread, NULL);
    free_read_ahead(ahead);
}
