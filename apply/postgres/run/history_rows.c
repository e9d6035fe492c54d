#include "apply/postgres/run/history_rows.h"

#include "apply/postgres/write/change.h"
#include "common/pg/rows.h"

static const char *const COLUMNS[HISTORY_COLUMN_COUNT] = {"op",  "commit_scn",  "seq", "scn",
                                                          "xid", "commit_time", "old", "new"};

static bool make_table(const Table *source, const Table **table, Error *error)
{
    json_t *tree = json_pack("{sI ss ss}", "oid", (json_int_t)source->oid, "kind", "r", "identity", "n");
    tree_set_text(tree, "schema", source->schema);
    tree_set_text(tree, "name", source->name);
    for (size_t at = 0; at < HISTORY_COLUMN_COUNT; at++)
        json_array_append_new(tree_array(tree, "columns"),
                              json_pack("{ss ss si}", "name", COLUMNS[at], "type", "text", "number", (int)at + 1));
    const bool made = table_from_tree(tree, table, error);
    json_decref(tree);
    return made;
}

static const Table *history_table(HistoryRows *rows, const Table *source, Error *error)
{
    const Table *table = map_get(&rows->tables, source->oid);
    if (table && text_equal(table->name, source->name) && text_equal(table->schema, source->schema))
        return table;
    if (!make_table(source, &table, error))
        return NULL;
    table_release(map_put(&rows->tables, source->oid, (void *)table));
    return table;
}

static Value text_value(HistoryRows *rows, const char *text)
{
    return text ? (Value){arena_string(&rows->arena, text), (uint32_t)strlen(text), VALUE_TEXT}
                : (Value){.state = VALUE_NULL};
}

const Entry *history_rows_convert(HistoryRows *rows, const Entry *entry, const Table *table, Error *error)
{
    const Transaction *transaction = entry->transaction;
    const Change change = entry_is_row(entry->kind) ? change_of_row(entry) : (Change){0};
    RowsJson json;
    const bool converted = change_to_json(&change, &json, error);
    arena_reset(&rows->arena);
    rows->row[0] = text_value(rows, entry_kind_name(entry->kind));
    rows->row[1] = text_value(rows, scn_text(transaction->commit_scn).text);
    rows->row[2] = text_value(rows, pg_number(++rows->seq).text);
    rows->row[3] = text_value(rows, scn_text(entry->scn).text);
    rows->row[4] = text_value(rows, pg_number(transaction->xid).text);
    rows->row[5] = text_value(rows, timestamp_text(transaction->commit_time).text);
    rows->row[6] = text_value(rows, json.old_row);
    rows->row[7] = text_value(rows, json.new_row);
    rows_json_free(&json);
    rows->insert = (Entry){.kind = ENTRY_INSERT,
                           .transaction = transaction,
                           .scn = entry->scn,
                           .table = converted ? history_table(rows, table, error) : NULL,
                           .new_row = rows->row};
    return rows->insert.table ? &rows->insert : NULL;
}

void history_rows_begin(HistoryRows *rows)
{
    rows->seq = 0;
}

void history_rows_free(HistoryRows *rows)
{
    map_free(&rows->tables, table_release_value);
    arena_free(&rows->arena);
}
