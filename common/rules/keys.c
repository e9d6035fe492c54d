#include "common/rules/keys.h"

#include "common/base/text.h"

/* NULL unless the change drops a unique constraint or index. */
static const json_t *dropped_columns(const json_t *change)
{
    const json_t *before = json_object_get(change, "before");
    const char *kind = tree_text(change, "kind");
    if (json_is_object(json_object_get(change, "after")))
        return NULL;
    if (text_equal(kind, "index"))
        return tree_bool(before, "unique") ? json_object_get(before, "keys") : NULL;
    const bool is_unique = text_equal(tree_text(before, "kind"), "p") || text_equal(tree_text(before, "kind"), "u");
    return text_equal(kind, "constraint") && is_unique ? json_object_get(before, "columns") : NULL;
}

uint32_t key_dropped_from(const json_t *change)
{
    const json_t *table = json_object_get(json_object_get(change, "before"), "table");
    return dropped_columns(change) ? (uint32_t)tree_int(table, "oid") : 0;
}

static bool is_in_replica_key(const Table *table, int64_t number)
{
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (column->replica_key && column->number == number)
            return true;
    }
    return false;
}

bool key_was_replica_key(const json_t *change, const Table *table)
{
    const json_t *columns = dropped_columns(change);
    bool is_key = json_array_size(columns) > 0;
    for (size_t at = 0; is_key && at < json_array_size(columns); at++)
        is_key = is_in_replica_key(table, tree_int(json_array_get(columns, at), "number"));
    return is_key;
}
