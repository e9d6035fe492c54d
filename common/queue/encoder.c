#include "common/queue/encoder.h"

#include "common/base/map.h"
#include "common/queue/block.h"

#include <stdlib.h>

enum {
    RECENT_SERIAL_COUNT = 256,
    ROW_HEADER_SIZE = sizeof(Scn) + sizeof(uint32_t) + sizeof(uint8_t),
};

struct Encoder {
    BlockSink *sink;
    void *context;
    Buffer block;
    size_t entry_start;
    size_t transaction_start; /* of the open one, or of its part in this block */
    Map written_serials;      /* (database, table) to the serial of the definition that readers now have */
    uint64_t recent_serials[RECENT_SERIAL_COUNT]; /* some of those, by the table's low bits */
    uint64_t definition_bytes;
    bool in_transaction;
    Transaction open;
    Transaction committed;
};

Encoder *encoder_new(BlockSink *sink, void *context)
{
    Encoder *encoder = memory_zeroed(1, sizeof *encoder);
    encoder->sink = sink;
    encoder->context = context;
    buffer_reserve(&encoder->block, BLOCK_HEADER_SIZE);
    encoder->block.size = BLOCK_HEADER_SIZE;
    return encoder;
}

void encoder_free(Encoder *encoder)
{
    if (!encoder)
        return;
    buffer_free(&encoder->block);
    map_free(&encoder->written_serials, NULL);
    free(encoder);
}

static Buffer *begin_entry(Encoder *encoder, EntryKind kind)
{
    encoder->entry_start = encoder->block.size;
    *buffer_reserve(&encoder->block, ENTRY_HEADER_SIZE) = (uint8_t)kind;
    encoder->block.size += ENTRY_HEADER_SIZE;
    return &encoder->block;
}

static void close_entry(Encoder *encoder)
{
    const size_t body_size = encoder->block.size - encoder->entry_start - ENTRY_HEADER_SIZE;
    buffer_set_u32(&encoder->block, encoder->entry_start + 1, (uint32_t)body_size);
}

static bool end_entry(Encoder *encoder, Error *error)
{
    close_entry(encoder);
    /* Ending blocks at commits where possible lets readers see them sooner, and files be closed. */
    const size_t full = encoder->in_transaction ? 2 * BLOCK_TARGET_SIZE : BLOCK_TARGET_SIZE;
    return encoder->block.size < full || encoder_flush(encoder, error);
}

static void define_table(Encoder *encoder, const Table *table)
{
    const uint64_t key = map_key_of_pair(encoder->open.database_oid, table->oid);
    void *serial = map_value_of(table->serial);
    encoder->recent_serials[table->oid % RECENT_SERIAL_COUNT] = table->serial;
    if (map_put(&encoder->written_serials, key, serial) == serial)
        return;
    buffer_add(begin_entry(encoder, ENTRY_TABLE), table->encoded.bytes, table->encoded.size);
    close_entry(encoder);
    encoder->definition_bytes += table->encoded.size;
}

void encoder_prefetch_table(const Encoder *encoder, uint32_t database_oid, uint32_t table_oid)
{
    map_prefetch(&encoder->written_serials, map_key_of_pair(database_oid, table_oid));
}

Buffer *encoder_begin_row(Encoder *encoder, EntryKind kind, Scn scn, const Table *table, OldKind old_kind)
{
    const uint32_t oid = table->oid;
    if (encoder->recent_serials[oid % RECENT_SERIAL_COUNT] != table->serial)
        define_table(encoder, table);
    Buffer *out = begin_entry(encoder, kind);
    uint8_t *header = buffer_reserve(out, ROW_HEADER_SIZE);
    out->size += ROW_HEADER_SIZE;
    header = mempcpy(mempcpy(header, &scn, sizeof scn), &oid, sizeof oid);
    *header = (uint8_t)old_kind;
    return out;
}

bool encoder_end_row(Encoder *encoder, Error *error)
{
    return end_entry(encoder, error);
}

static void add_values(Buffer *out, const Value *values, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        value_add_state(out, values[at].state);
        if (value_has_data(&values[at])) {
            buffer_add_u32(out, values[at].size);
            buffer_add(out, values[at].data, values[at].size);
        }
    }
}

static void add_row(Encoder *encoder, const Entry *entry)
{
    Buffer *out = encoder_begin_row(encoder, entry->kind, entry->scn, entry->table, entry->old_kind);
    if (entry->old_kind != OLD_NONE)
        add_values(out, entry->old_row, entry->table->column_count);
    if (entry->kind != ENTRY_DELETE)
        add_values(out, entry->new_row, entry->table->column_count);
}

static void add_begin(Encoder *encoder, const Transaction *transaction)
{
    if (transaction->database_oid != encoder->open.database_oid)
        memset(encoder->recent_serials, 0, sizeof encoder->recent_serials);
    encoder->transaction_start = encoder->block.size;
    Buffer *out = begin_entry(encoder, ENTRY_BEGIN);
    buffer_add_u64(out, transaction->commit_scn);
    buffer_add_u64(out, (uint64_t)transaction->commit_time);
    buffer_add_u64(out, transaction->xid);
    buffer_add_u64(out, transaction->system_id);
    buffer_add_u32(out, transaction->timeline);
    buffer_add_u32(out, transaction->database_oid);
    buffer_add_string(out, transaction->database ? transaction->database : "");
    buffer_add_string(out, transaction->tag ? transaction->tag : "");
    encoder->open = *transaction;
    encoder->open.database = encoder->open.tag = "";
    encoder->in_transaction = true;
}

static Buffer *begin_change(Encoder *encoder, const Entry *entry)
{
    Buffer *out = begin_entry(encoder, entry->kind);
    buffer_add_u64(out, entry->scn);
    return out;
}

static void add_table_list(Encoder *encoder, const Entry *entry)
{
    for (size_t at = 0; at < entry->table_count; at++)
        define_table(encoder, entry->tables[at]);
    Buffer *out = begin_change(encoder, entry);
    buffer_add_u8(out, entry->truncate_flags);
    buffer_add_u32(out, (uint32_t)entry->table_count);
    for (size_t at = 0; at < entry->table_count; at++)
        buffer_add_u32(out, entry->tables[at]->oid);
}

static void add_message(Encoder *encoder, const Entry *entry)
{
    Buffer *out = begin_change(encoder, entry);
    buffer_add_u8(out, entry->transactional);
    buffer_add_string(out, entry->prefix);
    add_values(out, &entry->content, 1);
}

bool encoder_add(Encoder *encoder, const Entry *entry, Error *error)
{
    if (entry->kind == ENTRY_TABLE || encoder->in_transaction == (entry->kind == ENTRY_BEGIN))
        return error_set(error, ERROR_CORRUPT, NULL, "cannot queue a \"%s\" entry %s a transaction",
                         entry_kind_name(entry->kind), encoder->in_transaction ? "inside" : "outside");
    switch (entry->kind) {
    case ENTRY_BEGIN:
        add_begin(encoder, entry->transaction);
        break;
    case ENTRY_COMMIT:
        begin_entry(encoder, ENTRY_COMMIT);
        encoder->committed = encoder->open;
        encoder->in_transaction = false;
        break;
    case ENTRY_TRUNCATE:
    case ENTRY_EMPTY:
        add_table_list(encoder, entry);
        break;
    case ENTRY_DDL:
    case ENTRY_SEQUENCE:
    case ENTRY_MARK:
        tree_encode(begin_change(encoder, entry), entry->detail);
        break;
    case ENTRY_MESSAGE:
        add_message(encoder, entry);
        break;
    default:
        add_row(encoder, entry);
    }
    return end_entry(encoder, error);
}

bool encoder_flush(Encoder *encoder, Error *error)
{
    Buffer *block = &encoder->block;
    const size_t size = block->size;
    if (size == BLOCK_HEADER_SIZE)
        return true;
    if (size > BLOCK_MAX_PAYLOAD)
        return error_set(error, ERROR_UNSUPPORTED, "Exclude its table under [capture].",
                         "cannot queue a change of transaction %s: its text is larger than 4 GB",
                         scn_text(encoder->open.commit_scn).text);
    block_seal(block->data, size);
    const bool taken = encoder->sink(encoder->context, block->data, size, !encoder->in_transaction, error);
    if (size > (size_t)64 * BLOCK_TARGET_SIZE) { /* do not keep the memory that one huge row needed */
        buffer_free(block);
        buffer_reserve(block, BLOCK_HEADER_SIZE);
    }
    block->size = encoder->transaction_start = BLOCK_HEADER_SIZE;
    return taken;
}

void encoder_trade_block(Encoder *encoder, Buffer *empty)
{
    const Buffer full = encoder->block;
    buffer_reserve(empty, BLOCK_HEADER_SIZE);
    encoder->block = *empty;
    *empty = full;
}

void encoder_abandon(Encoder *encoder)
{
    if (encoder->in_transaction)
        encoder->block.size = encoder->transaction_start;
}

void encoder_forget_tables(Encoder *encoder)
{
    map_free(&encoder->written_serials, NULL);
    memset(encoder->recent_serials, 0, sizeof encoder->recent_serials);
    encoder->definition_bytes = 0;
}

uint64_t encoder_definition_bytes(const Encoder *encoder)
{
    return encoder->definition_bytes;
}

const Transaction *encoder_last_committed(const Encoder *encoder)
{
    return &encoder->committed;
}
