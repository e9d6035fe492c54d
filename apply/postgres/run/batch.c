#include "apply/postgres/run/batch.h"

#include <stdlib.h>

enum {
    /* What its net effect will take: a NetRow, and its slots in a map. */
    CHANGE_OVERHEAD = sizeof(Change) + 96,
    OTHER_SIZE = 1024,
};

const Transaction *transaction_copy(const Transaction *transaction, Arena *arena)
{
    Transaction *copy = arena_alloc(arena, sizeof *copy);
    *copy = *transaction;
    copy->database = arena_string(arena, transaction->database);
    copy->tag = transaction->tag[0] ? arena_string(arena, transaction->tag) : "";
    return copy;
}

static size_t row_size(const Table *table, const Value *row)
{
    if (!row)
        return 0;
    size_t size = table->column_count * sizeof *row;
    for (const Value *value = row; value < row + table->column_count; value++)
        size += value_has_data(value) ? value->size : 0;
    return size;
}

size_t batch_size_of(const Entry *entry)
{
    if (!entry_is_row(entry->kind))
        return CHANGE_OVERHEAD + OTHER_SIZE + entry->content.size;
    return CHANGE_OVERHEAD + row_size(entry->table, entry->old_row) + row_size(entry->table, entry->new_row);
}

static const Value *copy_row(Batch *batch, const Table *table, const Value *row, size_t *size)
{
    if (!row)
        return NULL;
    const size_t count = table->column_count;
    const size_t needed = row_size(table, row);
    Value *copy = arena_alloc(&batch->arena, needed + 1);
    char *next = (char *)(copy + count);
    for (size_t at = 0; at < count; at++) {
        copy[at] = (Value){next, value_has_data(&row[at]) ? row[at].size : 0, row[at].state};
        if (copy[at].size > 0)
            next = mempcpy(next, row[at].data, copy[at].size);
    }
    *size += needed;
    return copy;
}

static Change copy_row_change(Batch *batch, const Entry *entry, size_t *size)
{
    if (!map_get(&batch->tables, entry->table->serial))
        map_put(&batch->tables, entry->table->serial, (void *)table_retain(entry->table));
    Change change = change_of_row(entry);
    change.old_row = copy_row(batch, entry->table, entry->old_row, size);
    change.new_row = copy_row(batch, entry->table, entry->new_row, size);
    return change;
}

static Change copy_other_change(Batch *batch, const Entry *entry, const Transaction *transaction, size_t *size)
{
    Entry *copy = arena_alloc(&batch->arena, sizeof *copy);
    *copy = (Entry){.kind = entry->kind, .transaction = transaction, .scn = entry->scn};
    if (entry->kind == ENTRY_MESSAGE) {
        copy->prefix = arena_string(&batch->arena, entry->prefix);
        copy->content = entry->content;
        copy->content.data = arena_copy(&batch->arena, entry->content.data, entry->content.size);
        copy->transactional = entry->transactional;
    } else {
        copy->detail = json_incref(entry->detail);
    }
    *size += OTHER_SIZE + copy->content.size;
    return (Change){.kind = entry->kind, .scn = entry->scn, .other = copy};
}

void batch_add(Batch *batch, const Entry *entry, const char *origin)
{
    if (batch->count == 0)
        batch->origin = arena_string(&batch->arena, origin);
    const Transaction *transaction =
        batch->open_at < batch->count ? batch_last(batch) : transaction_copy(entry->transaction, &batch->arena);
    size_t size = CHANGE_OVERHEAD;
    Change change = entry_is_row(entry->kind) ? copy_row_change(batch, entry, &size)
                                              : copy_other_change(batch, entry, transaction, &size);
    change.transaction = transaction;
    if (batch->count == batch->capacity)
        batch->changes = memory_grow(batch->changes, &batch->capacity, batch->count + 1, sizeof change);
    batch->changes[batch->count++] = change;
    batch->size += size;
    batch->open_size += size;
}

void batch_end_transaction(Batch *batch)
{
    batch->transaction_count += batch->open_at < batch->count;
    batch->open_at = batch->count;
    batch->open_size = 0;
}

static void drop_changes_from(Batch *batch, size_t first)
{
    for (size_t at = first; at < batch->count; at++) {
        if (batch->changes[at].other)
            json_decref(batch->changes[at].other->detail);
    }
    batch->count = batch->open_at = first;
    batch->open_size = 0;
}

void batch_drop_open(Batch *batch)
{
    drop_changes_from(batch, batch->open_at);
}

void batch_move_open(Batch *from, Batch *to)
{
    for (size_t at = from->open_at; at < from->count; at++) {
        const Entry entry = change_entry(&from->changes[at]);
        batch_add(to, &entry, from->origin);
    }
    batch_drop_open(from);
}

void batch_empty(Batch *batch)
{
    drop_changes_from(batch, 0);
    map_free(&batch->tables, table_release_value);
    arena_reset(&batch->arena);
    batch->size = batch->transaction_count = 0;
}

void batch_free(Batch *batch)
{
    batch_empty(batch);
    arena_free(&batch->arena);
    free(batch->changes);
    *batch = (Batch){0};
}

size_t batch_transaction_end(const Batch *batch, size_t first)
{
    size_t end = first + 1;
    while (end < batch->count && batch->changes[end].transaction == batch->changes[first].transaction)
        end++;
    return end;
}
