#include "common/queue/decoder.h"

#include "common/base/map.h"
#include "common/queue/block.h"

#include <stdlib.h>

enum {
    /* Past this many, definitions are dropped at the next file, so that tables which come and go do not pile up. */
    KEPT_DEFINITIONS = 50000,
    DATA_HEAD_SIZE = 5, /* a value's state and size */
};

struct Decoder {
    Cursor block;
    Map definitions; /* by (database, table) */
    Scn skip_through;
    bool in_transaction;
    bool skipping;
    Transaction transaction;
    Buffer names; /* the transaction's strings, which outlive its first block */
    Entry entry;
    Entry blank; /* a copy is quicker than the string instruction that a compiler clears with */
    const Table **tables;
    size_t table_capacity;
    Value old_row[TABLE_MAX_COLUMNS];
    Value new_row[TABLE_MAX_COLUMNS];
};

Decoder *decoder_new(void)
{
    Decoder *decoder = memory_zeroed(1, sizeof *decoder);
    decoder->blank.transaction = &decoder->transaction;
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    if (!decoder)
        return;
    map_free(&decoder->definitions, table_release_value);
    json_decref(decoder->entry.detail);
    buffer_free(&decoder->names);
    free(decoder->tables);
    free(decoder);
}

bool decoder_feed(Decoder *decoder, const uint8_t *block, size_t size, Error *error)
{
    decoder->block = (Cursor){0};
    if (!block_check(block, size, error))
        return false;
    decoder->block = cursor_over(block + BLOCK_HEADER_SIZE, size - BLOCK_HEADER_SIZE);
    return true;
}

static const Table *find_definition(const Decoder *decoder, uint32_t oid)
{
    return map_get(&decoder->definitions, map_key_of_pair(decoder->transaction.database_oid, oid));
}

static bool read_definition(Decoder *decoder, Cursor *body)
{
    const Encoded encoded = encoded_take(body);
    const uint32_t oid = (uint32_t)encoded_int(encoded_member(encoded, "oid"));
    const Table *table = find_definition(decoder, oid);
    /* A repeat keeps the same Table, and with it the consumers' plans. */
    if (table && table->encoded.size == encoded.size && memcmp(table->encoded.bytes, encoded.bytes, encoded.size) == 0)
        return true;
    Error ignored;
    if (!table_from_encoded(encoded, &table, &ignored))
        return false;
    table_release(
        map_put(&decoder->definitions, map_key_of_pair(decoder->transaction.database_oid, oid), (void *)table));
    return true;
}

static bool read_begin(Decoder *decoder, Cursor *body)
{
    Transaction *transaction = &decoder->transaction;
    transaction->commit_scn = cursor_u64(body);
    transaction->commit_time = (Timestamp)cursor_u64(body);
    transaction->xid = cursor_u64(body);
    transaction->system_id = cursor_u64(body);
    transaction->timeline = cursor_u32(body);
    transaction->database_oid = cursor_u32(body);

    buffer_clear(&decoder->names);
    buffer_add(&decoder->names, body->next, body->left);
    Cursor names = cursor_over(decoder->names.data, decoder->names.size);
    transaction->database = cursor_string(&names);
    transaction->tag = cursor_string(&names);
    cursor_take(body, body->left - names.left);

    decoder->entry.scn = transaction->commit_scn;
    decoder->in_transaction = true;
    decoder->skipping = transaction->commit_scn <= decoder->skip_through;
    return !names.overrun;
}

/* The hottest loop of every consumer, so it checks its own bounds. */
static inline bool read_values(Cursor *body, Value *values, size_t count)
{
    const uint8_t *next = body->next;
    size_t left = body->left;
    for (Value *value = values; value < values + count; value++) {
        if (left == 0 || *next > VALUE_UNDECODED)
            return false;
        Value read = {.state = (ValueState)*next};
        size_t taken = 1;
        if (value_has_data(&read)) {
            if (left < DATA_HEAD_SIZE || (read.size = load_u32(next + 1)) > left - DATA_HEAD_SIZE)
                return false;
            read.data = (const char *)next + DATA_HEAD_SIZE;
            taken = DATA_HEAD_SIZE + (size_t)read.size;
        }
        *value = read;
        next += taken;
        left -= taken;
    }
    body->next = next;
    body->left = left;
    return true;
}

static bool read_row(Decoder *decoder, Cursor *body)
{
    Entry *entry = &decoder->entry;
    const Table *definition = find_definition(decoder, cursor_u32(body));
    entry->old_kind = (OldKind)cursor_u8(body);
    const bool may_have_old_row = entry->kind == ENTRY_UPDATE || entry->kind == ENTRY_DELETE;
    if (!definition || entry->old_kind > (may_have_old_row ? OLD_FULL : OLD_NONE))
        return false;
    entry->table = definition;
    entry->old_row = entry->old_kind == OLD_NONE ? NULL : decoder->old_row;
    entry->new_row = entry->kind == ENTRY_DELETE ? NULL : decoder->new_row;
    const size_t count = entry->table->column_count;
    return (!entry->old_row || read_values(body, decoder->old_row, count)) &&
           (!entry->new_row || read_values(body, decoder->new_row, count));
}

static bool read_table_list(Decoder *decoder, Cursor *body)
{
    Entry *entry = &decoder->entry;
    entry->truncate_flags = cursor_u8(body);
    entry->table_count = cursor_u32(body);
    if (entry->table_count > body->left / sizeof(uint32_t))
        return false;
    decoder->tables = memory_grow(decoder->tables, &decoder->table_capacity, entry->table_count, sizeof(Table *));
    entry->tables = decoder->tables;
    for (size_t at = 0; at < entry->table_count; at++) {
        const Table *definition = find_definition(decoder, cursor_u32(body));
        if (!definition)
            return false;
        decoder->tables[at] = definition;
    }
    return true;
}

static bool read_change(Decoder *decoder, Cursor *body)
{
    Entry *entry = &decoder->entry;
    entry->scn = cursor_u64(body);
    if (entry_is_row(entry->kind))
        return read_row(decoder, body);
    if (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY)
        return read_table_list(decoder, body);
    if (entry->kind == ENTRY_MESSAGE) {
        entry->transactional = cursor_u8(body) != 0;
        entry->prefix = cursor_string(body);
        return read_values(body, &entry->content, 1);
    }
    entry->detail = tree_decode(body);
    return json_is_object(entry->detail);
}

static bool read_entry(Decoder *decoder, uint8_t kind, Cursor *body)
{
    if (kind < ENTRY_BEGIN || kind > ENTRY_MARK || decoder->in_transaction == (kind == ENTRY_BEGIN))
        return false;
    json_decref(decoder->entry.detail);
    decoder->entry = decoder->blank;
    decoder->entry.kind = (EntryKind)kind;
    if (kind == ENTRY_BEGIN)
        return read_begin(decoder, body);
    if (kind == ENTRY_TABLE)
        return read_definition(decoder, body);
    if (kind == ENTRY_COMMIT) {
        decoder->entry.scn = decoder->transaction.commit_scn;
        decoder->in_transaction = false;
        return true;
    }
    return decoder->skipping ? cursor_take(body, body->left) != NULL : read_change(decoder, body);
}

bool decoder_next(Decoder *decoder, const Entry **entry, Error *error)
{
    *entry = NULL;
    while (decoder->block.left > 0) {
        cursor_prefetch(&decoder->block);
        const uint8_t kind = cursor_u8(&decoder->block);
        const size_t size = cursor_u32(&decoder->block);
        Cursor body = cursor_over(cursor_take(&decoder->block, size), size);
        if (decoder->block.overrun || !read_entry(decoder, kind, &body) || body.overrun || body.left > 0) {
            decoder->block = (Cursor){0};
            return error_set(error, ERROR_CORRUPT, NULL, "a queue entry of kind %d near SCN %s is malformed", kind,
                             scn_text(decoder->transaction.commit_scn).text);
        }
        if (kind != ENTRY_TABLE && !decoder->skipping) {
            *entry = &decoder->entry;
            break;
        }
    }
    return true;
}

void decoder_skip_through(Decoder *decoder, Scn scn)
{
    decoder->skip_through = scn;
}

bool decoder_in_transaction(const Decoder *decoder)
{
    return decoder->in_transaction;
}

Scn decoder_last_commit(const Decoder *decoder)
{
    return decoder->transaction.commit_scn;
}

void decoder_reset(Decoder *decoder)
{
    decoder->transaction.commit_scn = 0;
    decoder->block = (Cursor){0};
    decoder->in_transaction = false;
    if (decoder->definitions.count > KEPT_DEFINITIONS)
        map_free(&decoder->definitions, table_release_value);
}
