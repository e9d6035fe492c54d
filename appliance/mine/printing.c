#include "appliance/mine/printing.h"

#include "common/queue/decoder.h"
#include "common/rules/filter.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    RING_SIZE = 16,
    RING_BYTES = 4 * 1024 * 1024, /* so that huge rows wait one at a time */
    KEPT_BLOCK_SIZE = 1024 * 1024,
};

struct Printing {
    pthread_t thread;
    Printer *printer;
    Decoder *decoder;
    Filter *filter;
    uint64_t transactions;
    Error error;

    pthread_mutex_t lock; /* guards the rest, but for a block between `printed` and `added`, which is the thread's */
    pthread_cond_t changed;
    Buffer ring[RING_SIZE];
    uint64_t added;
    uint64_t printed;
    size_t waiting_bytes;
    bool is_closed;
    bool has_failed;
};

static bool print_entry(Printing *printing, const Entry *entry)
{
    Passed passed;
    if (!filter_pass(printing->filter, entry, &passed, &printing->error))
        return false;
    for (size_t at = 0; at < passed.count; at++) {
        printing->transactions += passed.entries[at]->kind == ENTRY_COMMIT;
        if (!printer_add(printing->printer, passed.entries[at], &printing->error))
            return false;
    }
    return true;
}

static bool print_block(Printing *printing, const Buffer *block)
{
    if (!decoder_feed(printing->decoder, block->data, block->size, &printing->error))
        return false;
    for (;;) {
        const Entry *entry;
        if (!decoder_next(printing->decoder, &entry, &printing->error))
            return false;
        if (!entry)
            return true;
        if (!print_entry(printing, entry))
            return false;
    }
}

/* NULL once there will be no more. */
static Buffer *wait_for_block(Printing *printing)
{
    pthread_mutex_lock(&printing->lock);
    while (printing->printed == printing->added && !printing->is_closed)
        pthread_cond_wait(&printing->changed, &printing->lock);
    Buffer *block = printing->printed < printing->added ? &printing->ring[printing->printed % RING_SIZE] : NULL;
    pthread_mutex_unlock(&printing->lock);
    return block;
}

static void *print_blocks(void *context)
{
    Printing *printing = context;
    bool printed = true;
    for (Buffer *block; printed && (block = wait_for_block(printing));) {
        printed = print_block(printing, block);
        const size_t size = block->size;
        if (block->capacity > KEPT_BLOCK_SIZE)
            buffer_free(block);
        pthread_mutex_lock(&printing->lock);
        printing->printed++;
        printing->waiting_bytes -= size;
        printing->has_failed = !printed;
        pthread_cond_signal(&printing->changed);
        pthread_mutex_unlock(&printing->lock);
    }
    return NULL;
}

static void free_printing(Printing *printing)
{
    for (size_t at = 0; at < RING_SIZE; at++)
        buffer_free(&printing->ring[at]);
    filter_free(printing->filter);
    decoder_free(printing->decoder);
    free(printing);
}

bool printing_start(Printer *printer, const RuleSet *rules, Printing **printing, Error *error)
{
    Printing *started = memory_alloc(sizeof *started);
    *started = (Printing){
        .printer = printer,
        .decoder = decoder_new(),
        .filter = filter_new(rules),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    errno = pthread_create(&started->thread, NULL, print_blocks, started);
    if (errno == 0) {
        *printing = started;
        return true;
    }
    error_system(error, "could not start a thread");
    free_printing(started);
    return false;
}

/* NULL if printing has failed. */
static Buffer *wait_for_room(Printing *printing)
{
    pthread_mutex_lock(&printing->lock);
    while (!printing->has_failed &&
           (printing->added - printing->printed == RING_SIZE || printing->waiting_bytes > RING_BYTES))
        pthread_cond_wait(&printing->changed, &printing->lock);
    Buffer *block = printing->has_failed ? NULL : &printing->ring[printing->added % RING_SIZE];
    pthread_mutex_unlock(&printing->lock);
    return block;
}

bool printing_add(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit;
    Printing *printing = context;
    Buffer *copy = wait_for_room(printing);
    if (!copy)
        return error_set(error, ERROR_FAILED, NULL, "printing has failed");
    buffer_clear(copy);
    buffer_add(copy, block, size);
    pthread_mutex_lock(&printing->lock);
    printing->added++;
    printing->waiting_bytes += size;
    pthread_cond_signal(&printing->changed);
    pthread_mutex_unlock(&printing->lock);
    return true;
}

bool printing_finish(Printing *printing, uint64_t *transactions, Error *error)
{
    pthread_mutex_lock(&printing->lock);
    printing->is_closed = true;
    pthread_cond_signal(&printing->changed);
    pthread_mutex_unlock(&printing->lock);
    pthread_join(printing->thread, NULL);
    const bool printed = !printing->has_failed;
    if (!printed)
        *error = printing->error;
    *transactions = printing->transactions;
    free_printing(printing);
    return printed;
}
