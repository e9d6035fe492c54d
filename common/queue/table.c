#include "common/queue/table.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    /* Measured: a table, with the plans that are kept beside it, takes about this many times its encoded size. */
    MEMORY_PER_ENCODED_BYTE = 4
};

static atomic_uint_fast64_t encoded_bytes;

uint64_t tables_memory_bytes(void)
{
    return atomic_load_explicit(&encoded_bytes, memory_order_relaxed) * MEMORY_PER_ENCODED_BYTE;
}

static const char *copy_text(Arena *arena, const json_t *tree, const char *key)
{
    return tree_text(tree, key) ? arena_string(arena, tree_text(tree, key)) : NULL;
}

static bool read_column(const json_t *tree, Arena *arena, Column *column)
{
    json_t *labels = json_object_get(tree, "labels");
    *column = (Column){
        .name = copy_text(arena, tree, "name"),
        .type = copy_text(arena, tree, "type"),
        .extension_type = copy_text(arena, tree, "extension_type"),
        .labels = json_is_array(labels) ? json_incref(labels) : NULL,
        .type_oid = (uint32_t)tree_int(tree, "type_oid"),
        .base_type_oid = (uint32_t)tree_int(tree, "base_type_oid"),
        .element_type_oid = (uint32_t)tree_int(tree, "element_type_oid"),
        .typmod = json_object_get(tree, "typmod") ? (int32_t)tree_int(tree, "typmod") : -1,
        .number = (int16_t)tree_int(tree, "number"),
        .generated = tree_text_or_empty(tree, "generated")[0],
        .identity = tree_text_or_empty(tree, "identity")[0],
        .primary_key = tree_bool(tree, "primary_key"),
        .replica_key = tree_bool(tree, "replica_key"),
        .toastable = tree_bool(tree, "toastable"),
    };
    return column->name && column->type;
}

static bool read_columns(Table *table, const json_t *list)
{
    if (!json_is_array(list) || json_array_size(list) > TABLE_MAX_COLUMNS)
        return false;
    table->column_count = json_array_size(list);
    Column *columns = memory_zeroed(table->column_count, sizeof *columns);
    table->columns = columns;
    for (size_t at = 0; at < table->column_count; at++) {
        if (!read_column(json_array_get(list, at), &table->arena, &columns[at]))
            return false;
        table->has_replica_key |= columns[at].replica_key;
        table->has_primary_key |= columns[at].primary_key;
    }
    return true;
}

static bool read_parents(Table *table)
{
    const json_t *list = json_object_get(table->tree, "parents");
    table->parent_count = json_array_size(list);
    TableName *parents = memory_zeroed(table->parent_count, sizeof *parents);
    table->parents = parents;
    for (size_t at = 0; at < table->parent_count; at++) {
        const json_t *parent = json_array_get(list, at);
        parents[at] = (TableName){tree_text(parent, "schema"), tree_text(parent, "name")};
        if (!parents[at].schema || !parents[at].name)
            return false;
    }
    return true;
}

static void keep_encoded(Table *table, const json_t *tree)
{
    Buffer encoded = {0};
    tree_encode(&encoded, tree);
    table->encoded = memory_copy(encoded.data, encoded.size);
    table->encoded_size = encoded.size;
    encoded_bytes += encoded.size;
    buffer_free(&encoded);
}

bool table_from_tree(json_t *tree, const Table **table, Error *error)
{
    static atomic_uint_fast64_t last_serial;
    Table *made = memory_alloc(sizeof *made);
    *made = (Table){
        .serial = ++last_serial,
        .oid = (uint32_t)tree_int(tree, "oid"),
        .schema = tree_text(tree, "schema"),
        .name = tree_text(tree, "name"),
        .kind = tree_text_or_empty(tree, "kind")[0],
        .identity = tree_text_or_empty(tree, "identity")[0],
        .tree = json_copy(tree),
        .references = 1,
    };
    if (made->schema && made->name && read_columns(made, json_object_get(tree, "columns")) && read_parents(made)) {
        json_object_del(made->tree, "columns");
        keep_encoded(made, tree);
        *table = made;
        return true;
    }
    table_release(made);
    *table = NULL;
    return error_set(error, ERROR_CORRUPT, NULL, "a table's definition is malformed");
}

json_t *table_whole_tree(const Table *table)
{
    Cursor cursor = cursor_over(table->encoded, table->encoded_size);
    return tree_decode(&cursor);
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
    json_decref(owned->tree);
    arena_free(&owned->arena);
    encoded_bytes -= owned->encoded_size;
    free((void *)owned->encoded);
    free((void *)owned->columns);
    free((void *)owned->parents);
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
