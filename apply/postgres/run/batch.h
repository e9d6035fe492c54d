/* Consecutive source transactions, copied out of the queue, that will be one transaction on the target. */
#pragma once

#include "apply/postgres/write/change.h"
#include "common/base/map.h"

enum {
    BATCH_MAX_TABLES = 250 /* each takes locks, and the target has room for only a few thousand */
};

/* A zeroed Batch is empty and valid. Only the thread that reads the queue may fill or empty one. */
typedef struct {
    Change *changes;
    size_t count;
    size_t size; /* of memory, roughly */
    size_t transaction_count;
    size_t open_at;     /* the first change of a transaction whose COMMIT has not come; else count */
    size_t open_size;   /* its share of size */
    const char *origin; /* the tag to write with it */

    size_t capacity;
    Map tables; /* retained, by serial */
    Arena arena;
} Batch;

/* What batch_add() adds to the size. */
size_t batch_size_of(const Entry *entry);
/* Copies a row, an ENTRY_SEQUENCE or an ENTRY_MESSAGE. */
void batch_add(Batch *batch, const Entry *entry, const char *origin);
void batch_end_transaction(Batch *batch);
void batch_drop_open(Batch *batch);
/* Moves the open transaction's changes to an empty batch. */
void batch_move_open(Batch *from, Batch *to);
void batch_empty(Batch *batch);
void batch_free(Batch *batch);

/* The index past the last change of the transaction that has the change at `first`. */
size_t batch_transaction_end(const Batch *batch, size_t first);

static inline const Transaction *batch_last(const Batch *batch)
{
    return batch->changes[batch->count - 1].transaction;
}

/* With its strings. */
NEVER_NULL const Transaction *transaction_copy(const Transaction *transaction, Arena *arena);
