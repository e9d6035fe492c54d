#include "common/queue/table.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Measured: a table, with the plans that are kept beside it, takes up to this many times its encoded size. */
    MEMORY_PER_ENCODED_BYTE = 4
};

static atomic_uint_fast64_t encoded_bytes;

uint64_t tables_memory_bytes(void)
{
    return atomic_load_explicit(&encoded_bytes, memory_order_relaxed) * MEMORY_PER_ENCODED_BYTE;
}

OidText oid_key_text(uint32_t oid)
{
    OidText key;
    snprintf(key.text, sizeof key.text, "%" PRIu32, oid);
    return key;
}

static void read_column_member(const char *key, Encoded value, Arena *arena, Column *column)
{
    if (strcmp(key, "name") == 0)
        column->name = encoded_text(value, arena);
    else if (strcmp(key, "number") == 0)
        column->number = (int16_t)encoded_int(value);
    else if (strcmp(key, "type") == 0)
        column->type = encoded_text(value, arena);
    else if (strcmp(key, "type_oid") == 0)
        column->type_oid = (uint32_t)encoded_int(value);
    else if (strcmp(key, "typmod") == 0)
        column->typmod = (int32_t)encoded_int(value);
    else if (strcmp(key, "base_type_oid") == 0)
        column->base_type_oid = (uint32_t)encoded_int(value);
    else if (strcmp(key, "collation_oid") == 0)
        column->collation_oid = (uint32_t)encoded_int(value);
    else if (strcmp(key, "toastable") == 0)
        column->toastable = encoded_bool(value);
    else if (strcmp(key, "primary_key") == 0)
        column->primary_key = encoded_bool(value);
    else if (strcmp(key, "replica_key") == 0)
        column->replica_key = encoded_bool(value);
    else if (strcmp(key, "element_type_oid") == 0)
        column->element_type_oid = (uint32_t)encoded_int(value);
    else if (strcmp(key, "extension_type") == 0)
        column->extension_type = encoded_text(value, arena);
    else if (strcmp(key, "generated") == 0)
        column->generated = encoded_letter(value);
    else if (strcmp(key, "identity") == 0)
        column->identity = encoded_letter(value);
    else if (strcmp(key, "labels") == 0 && encoded_is_array(value) && !column->labels)
        column->labels = encoded_decode(value);
}

static bool read_columns(Table *table, Encoded list)
{
    EncodedMembers items = encoded_members(list);
    if (!encoded_is_array(list) || items.left > TABLE_MAX_COLUMNS)
        return false;
    Column *column = arena_zeroed(&table->arena, items.left + 1, sizeof *column);
    for (table->columns = column; encoded_next(&items); column++) {
        table->column_count++;
        column->typmod = -1;
        for (EncodedMembers members = encoded_members(items.value); encoded_next(&members);)
            read_column_member(members.key, members.value, &table->arena, column);
        if (!column->name || !column->type)
            return false;
        table->has_replica_key |= column->replica_key;
        table->has_primary_key |= column->primary_key;
    }
    return true;
}

static bool read_parents(Table *table, Encoded list)
{
    EncodedMembers items = encoded_members(encoded_is_array(list) ? list : (Encoded){0});
    TableName *parent = arena_zeroed(&table->arena, items.left + 1, sizeof *parent);
    for (table->parents = parent; encoded_next(&items); parent++) {
        table->parent_count++;
        parent->schema = encoded_text(encoded_member(items.value, "schema"), &table->arena);
        parent->name = encoded_text(encoded_member(items.value, "name"), &table->arena);
        if (!parent->schema || !parent->name)
            return false;
    }
    return true;
}

static bool read_members(Table *table)
{
    Encoded columns = {0};
    Encoded parents = {0};
    for (EncodedMembers members = encoded_members(table->encoded); encoded_next(&members);) {
        if (strcmp(members.key, "oid") == 0)
            table->oid = (uint32_t)encoded_int(members.value);
        else if (strcmp(members.key, "schema") == 0)
            table->schema = encoded_text(members.value, &table->arena);
        else if (strcmp(members.key, "name") == 0)
            table->name = encoded_text(members.value, &table->arena);
        else if (strcmp(members.key, "kind") == 0)
            table->kind = encoded_letter(members.value);
        else if (strcmp(members.key, "identity") == 0)
            table->identity = encoded_letter(members.value);
        else if (strcmp(members.key, "columns") == 0)
            columns = members.value;
        else if (strcmp(members.key, "parents") == 0)
            parents = members.value;
        else if (strcmp(members.key, "source") == 0)
            table->is_reshaped = true;
    }
    return table->schema && table->name && read_columns(table, columns) && read_parents(table, parents);
}

bool table_from_encoded(Encoded encoded, const Table **table, Error *error)
{
    static atomic_uint_fast64_t last_serial;
    Table *made = memory_alloc(sizeof *made + encoded.size);
    *made = (Table){.serial = ++last_serial, .encoded = {(uint8_t *)(made + 1), encoded.size}, .references = 1};
    if (encoded.size > 0)
        memcpy(made + 1, encoded.bytes, encoded.size);
    encoded_bytes += encoded.size;
    *table = read_members(made) ? made : NULL;
    if (*table)
        return true;
    table_release(made);
    return error_set(error, ERROR_CORRUPT, NULL, "a table's definition is malformed");
}

bool table_from_tree(json_t *tree, const Table **table, Error *error)
{
    Buffer bytes = {0};
    tree_encode(&bytes, tree);
    Cursor cursor = cursor_over(bytes.data, bytes.size);
    const bool made = table_from_encoded(encoded_take(&cursor), table, error);
    buffer_free(&bytes);
    return made;
}

json_t *table_tree(const Table *table)
{
    json_t *known = table->outline;
    if (known)
        return known;
    json_t *outline = json_object();
    for (EncodedMembers members = encoded_members(table->encoded); encoded_next(&members);) {
        if (strcmp(members.key, "columns") != 0)
            tree_set(outline, members.key, encoded_decode(members.value));
    }
    /* Threads may share a table. */
    if (atomic_compare_exchange_strong(&((Table *)table)->outline, &known, outline))
        return outline;
    json_decref(outline);
    return known;
}

const Table *table_retain(const Table *table)
{
    ((Table *)table)->references++;
    return table;
}

void table_release(const Table *table)
{
    Table *owned = (Table *)table;
    if (!owned || --owned->references > 0)
        return;
    for (size_t at = 0; at < owned->column_count; at++)
        json_decref(owned->columns[at].labels);
    json_decref(owned->outline);
    arena_free(&owned->arena);
    encoded_bytes -= owned->encoded.size;
    free(owned);
}

void table_release_value(void *table)
{
    table_release(table);
}

int table_column_index(const Table *table, const char *name)
{
    for (size_t at = 0; at < table->column_count; at++) {
        if (strcmp(table->columns[at].name, name) == 0)
            return (int)at;
    }
    return -1;
}
