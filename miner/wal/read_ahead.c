#include "miner/wal/read_ahead.h"

#include "common/base/conveyor.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 128 * 1024
};

/* In a batch, this comes before each record's bytes. */
typedef struct {
    const WalVersion *version;
    WalPosition after;
    size_t size;
} Label;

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
        const Label label = {record->version, wal_reader_position(reader),
                             header_is_enough ? WAL_RECORD_HEADER_SIZE : record->bytes.size};
        buffer_add(batch, &label, sizeof label);
        buffer_add(batch, record->bytes.data, label.size);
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
    Label label;
    memcpy(&label, ahead->batch.next, sizeof label);
    cursor_take(&ahead->batch, sizeof label);
    WalRecord *record = &ahead->record;
    record->version = label.version;
    record->scn = label.after.previous;
    record->bytes = wal_take(&ahead->batch, (uint32_t)label.size, 1);
    *position = label.after;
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
