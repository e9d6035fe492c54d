#include "apply/postgres/run/loaded.h"

#include "common/base/text.h"

#include <stdlib.h>

bool loaded_read(Loaded *loaded, PGconn *target, const char *apply, Error *error)
{
    return snapshots_load(target, apply, &loaded->snapshots, error);
}

void loaded_free(Loaded *loaded)
{
    snapshots_free(loaded->snapshots);
    free(loaded->tables);
    *loaded = (Loaded){0};
}

bool loaded_covers(void *loaded, const Transaction *transaction, uint32_t table_oid)
{
    return snapshots_cover_ddl(((const Loaded *)loaded)->snapshots, transaction, table_oid);
}

const Entry *loaded_trim(Loaded *loaded, const Entry *entry)
{
    if (entry_is_row(entry->kind))
        return snapshots_cover(loaded->snapshots, entry->transaction, entry->table->oid) ? NULL : entry;
    if (entry->kind != ENTRY_TRUNCATE && entry->kind != ENTRY_EMPTY)
        return entry;
    loaded->tables = memory_grow(loaded->tables, &loaded->capacity, entry->table_count, sizeof(const Table *));
    size_t count = 0;
    for (size_t at = 0; at < entry->table_count; at++) {
        if (!snapshots_cover(loaded->snapshots, entry->transaction, entry->tables[at]->oid))
            loaded->tables[count++] = entry->tables[at];
    }
    loaded->trimmed = *entry;
    loaded->trimmed.tables = loaded->tables;
    loaded->trimmed.table_count = count;
    return count > 0 ? &loaded->trimmed : NULL;
}

bool loaded_check_names(const Loaded *loaded, const Entry *entry, const char *apply_name, Error *error)
{
    const json_t *changes = entry->kind == ENTRY_DDL ? json_object_get(entry->detail, "changes") : NULL;
    for (size_t at = 0; at < 2 * json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at / 2);
        const json_t *table = json_object_get(change, at % 2 ? "after" : "before");
        const json_t *source = json_object_get(table, "source");
        const TableName name = {tree_text_or_empty(source ? source : table, "schema"),
                                tree_text_or_empty(source ? source : table, "name")};
        const uint32_t holder = snapshots_find_name(loaded->snapshots, name);
        if (!text_equal(tree_text(change, "kind"), "table") || !holder ||
            !snapshots_cover_ddl(loaded->snapshots, entry->transaction, holder) ||
            snapshots_cover_ddl(loaded->snapshots, entry->transaction, (uint32_t)tree_int(table, "oid")))
            continue;
        error_set(error, ERROR_FAILED, NULL,
                  "table \"%s\".\"%s\" was loaded while another table still had that name, at %s", name.schema,
                  name.name, scn_text(entry->transaction->commit_scn).text);
        return error_hint(error, "Run \"placer instantiate %s\", which loads both.", apply_name);
    }
    return true;
}

static bool has_column(const json_t *table, const json_t *column)
{
    const json_t *columns = json_object_get(table, "columns");
    for (size_t at = 0; at < json_array_size(columns); at++) {
        const json_t *other = json_array_get(columns, at);
        if (tree_int(other, "number") == tree_int(column, "number"))
            return text_equal(tree_text(other, "name"), tree_text(column, "name")) &&
                   tree_int(other, "type_oid") == tree_int(column, "type_oid") &&
                   tree_int(other, "typmod") == tree_int(column, "typmod");
    }
    return false;
}

static bool keeps_values(const json_t *before, const json_t *after)
{
    const json_t *columns = json_object_get(after, "columns");
    bool kept = text_equal(tree_text(before, "name"), tree_text(after, "name")) &&
                text_equal(tree_text(before, "schema"), tree_text(after, "schema"));
    for (size_t at = 0; kept && at < json_array_size(columns); at++)
        kept = has_column(before, json_array_get(columns, at));
    return kept;
}

bool loaded_check_ddl(const Loaded *loaded, const Entry *entry, Error *error)
{
    const json_t *changes = entry->kind == ENTRY_DDL ? json_object_get(entry->detail, "changes") : NULL;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *change = json_array_get(changes, at);
        const json_t *after = json_object_get(change, "after");
        const uint32_t oid = (uint32_t)tree_int(after, "oid");
        const bool is_view = text_equal(tree_text(after, "kind"), "m"); /* no DDL changes the values of one */
        if (text_equal(tree_text(change, "kind"), "table") && oid != 0 && !is_view &&
            snapshots_cover(loaded->snapshots, entry->transaction, oid) &&
            !snapshots_cover_ddl(loaded->snapshots, entry->transaction, oid) &&
            !keeps_values(json_object_get(change, "before"), after))
            return error_set(error, ERROR_FAILED,
                             "Load it again with \"placer instantiate NAME --table PATTERN --reload\".",
                             "table \"%s\".\"%s\" was converged before this change to its structure had been applied",
                             tree_text_or_empty(after, "schema"), tree_text_or_empty(after, "name"));
    }
    return true;
}
