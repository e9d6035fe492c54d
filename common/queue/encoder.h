/* Turns entries into checksummed blocks, with the definitions that they need. The same stream of blocks is a queue
 * file, `--format binary`, a transaction in the error queue, and what propagation sends. See block.h for the layout. */
#pragma once

#include "common/queue/entry.h"

typedef struct Encoder Encoder;

/* Gets one whole block, borrowed for the call. ends_at_commit says that no transaction is open at its end. */
typedef bool BlockSink(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error);

Encoder *encoder_new(BlockSink *sink, void *context);
void encoder_free(Encoder *encoder); /* accepts NULL */

/* Any entry but ENTRY_TABLE. The sink is called whenever a block is full. */
MUST_CHECK bool encoder_add(Encoder *encoder, const Entry *entry, Error *error);
/* Hands the sink what is pending, if anything. */
MUST_CHECK bool encoder_flush(Encoder *encoder, Error *error);
/* For a sink that keeps its block: swaps it for an empty buffer, which spares a copy. */
void encoder_trade_block(Encoder *encoder, Buffer *empty);
/* After a failure: drops what is pending of the open transaction, so that a last flush hands over the whole ones. */
void encoder_abandon(Encoder *encoder);
/* Makes the following blocks readable without the earlier ones. Flush first. */
void encoder_forget_tables(Encoder *encoder);
/* How much of what it has written since then is definitions. */
uint64_t encoder_definition_bytes(const Encoder *encoder);
/* The last transaction whose COMMIT was added; zeroed before the first. Its strings are not kept. */
const Transaction *encoder_last_committed(const Encoder *encoder);

/* A hint that a row of that table is coming. */
void encoder_prefetch_table(const Encoder *encoder, uint32_t database_oid, uint32_t table_oid);

/* The miner renders values straight into the block, with no copy. Between begin and end, add the old row's values
 * (unless OLD_NONE), then the new row's (unless a DELETE), with the value_ functions below. */
NEVER_NULL Buffer *encoder_begin_row(Encoder *encoder, EntryKind kind, Scn scn, const Table *table, OldKind old_kind);
MUST_CHECK bool encoder_end_row(Encoder *encoder, Error *error);

/* A stored value is its state as a u8 and, if it has data, a u32 size and the bytes. */
enum {
    VALUE_HEADER_SIZE = 5
};

static inline void value_add_state(Buffer *out, ValueState state)
{
    buffer_add_u8(out, (uint8_t)state);
}

/* Append the data to out, then call value_end() with what this returned. */
static inline size_t value_begin(Buffer *out)
{
    buffer_reserve(out, VALUE_HEADER_SIZE);
    out->size += VALUE_HEADER_SIZE;
    return out->size;
}

static inline void value_end(Buffer *out, size_t start, ValueState state)
{
    out->data[start - VALUE_HEADER_SIZE] = (uint8_t)state;
    buffer_set_u32(out, start - sizeof(uint32_t), (uint32_t)(out->size - start));
}

/* The same for text of at most `size` bytes: write it where this says, and give value_end_text() its start and end. */
static inline uint8_t *value_reserve(Buffer *out, size_t size)
{
    return buffer_reserve(out, VALUE_HEADER_SIZE + size) + VALUE_HEADER_SIZE;
}

static inline void value_end_text(Buffer *out, uint8_t *start, const uint8_t *end)
{
    const uint32_t size = (uint32_t)(end - start);
    out->size += VALUE_HEADER_SIZE + size;
    start[-VALUE_HEADER_SIZE] = VALUE_TEXT;
    memcpy(start - sizeof size, &size, sizeof size);
}
