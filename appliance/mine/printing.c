#include "appliance/mine/printing.h"

#include "common/base/conveyor.h"
#include "common/queue/decoder.h"
#include "common/rules/filter.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

struct Printing {
    pthread_t thread;
    Encoder *encoder;
    Conveyor *blocks;
    /* The thread's own, until it has ended: */
    Printer *printer;
    Decoder *decoder;
    Filter *filter;
    uint64_t transactions;
    bool has_failed;
    Error error;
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

static void *print_blocks(void *context)
{
    Printing *printing = context;
    for (const Buffer *block; !printing->has_failed && (block = conveyor_receive(printing->blocks));)
        printing->has_failed = !print_block(printing, block);
    conveyor_close(printing->blocks);
    return NULL;
}

static bool hand_over(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)block;
    (void)size;
    (void)ends_at_commit;
    const Printing *printing = context;
    Buffer *empty = conveyor_load(printing->blocks);
    if (!empty)
        return error_set(error, ERROR_FAILED, NULL, "printing has failed");
    encoder_trade_block(printing->encoder, empty);
    conveyor_send(printing->blocks);
    return true;
}

static void free_printing(Printing *printing)
{
    encoder_free(printing->encoder);
    conveyor_free(printing->blocks);
    filter_free(printing->filter);
    decoder_free(printing->decoder);
    free(printing);
}

bool printing_start(Printer *printer, const RuleSet *rules, Printing **printing, Error *error)
{
    Printing *started = memory_alloc(sizeof *started);
    *started = (Printing){
        .encoder = encoder_new(hand_over, started),
        .blocks = conveyor_new(),
        .printer = printer,
        .decoder = decoder_new(),
        .filter = filter_new(rules),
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

Encoder *printing_encoder(const Printing *printing)
{
    return printing->encoder;
}

bool printing_finish(Printing *printing, uint64_t *transactions, Error *error)
{
    conveyor_close(printing->blocks);
    pthread_join(printing->thread, NULL);
    const bool printed = !printing->has_failed;
    if (!printed)
        *error = printing->error;
    *transactions = printing->transactions;
    free_printing(printing);
    return printed;
}
