#include "apply/postgres/write/change.h"

#include "common/base/map.h"
#include "common/json/print.h"
#include "common/pg/sql.h"

#include <stdlib.h>

Change change_of_row(const Entry *entry)
{
    return (Change){.kind = entry->kind,
                    .old_kind = entry->old_kind,
                    .scn = entry->scn,
                    .transaction = entry->transaction,
                    .table = entry->table,
                    .old_row = entry->old_row,
                    .new_row = entry->new_row};
}

Entry change_entry(const Change *change)
{
    if (change->other)
        return *change->other;
    return (Entry){.kind = change->kind,
                   .transaction = change->transaction,
                   .scn = change->scn,
                   .table = change->table,
                   .old_kind = change->old_kind,
                   .old_row = change->old_row,
                   .new_row = change->new_row};
}

const Value *row_complete(const Table *table, const Value *row, const Value *earlier, Arena *arena)
{
    Value *copy = NULL;
    for (size_t at = 0; earlier && at < table->column_count; at++) {
        if (value_is_known(&row[at]) || !value_is_known(&earlier[at]))
            continue;
        if (!copy)
            copy =
                memcpy(arena_alloc(arena, table->column_count * sizeof *row), row, table->column_count * sizeof *row);
        copy[at] = earlier[at];
    }
    return copy ? copy : row;
}

bool row_is_complete(const Table *table, const Value *row)
{
    for (size_t at = 0; at < table->column_count; at++) {
        if (!value_is_known(&row[at]) && table->columns[at].generated != 'v')
            return false;
    }
    return true;
}

uint64_t row_key_hash(const Table *table, const Value *row)
{
    uint64_t hash = table->oid;
    for (size_t at = 0; at < table->column_count; at++) {
        if (table->columns[at].replica_key && value_has_data(&row[at]))
            hash = hash_bytes(row[at].data, row[at].size, hash);
    }
    return hash;
}

bool row_keys_equal(const Table *table, const Value *left, const Value *right)
{
    for (size_t at = 0; at < table->column_count; at++) {
        if (table->columns[at].replica_key && value_is_known(&right[at]) && !value_equal(&left[at], &right[at]))
            return false;
    }
    return true;
}

bool change_moves_key(const Change *change)
{
    return change->old_row && change->new_row && !row_keys_equal(change->table, change->old_row, change->new_row);
}

char *table_identity_remedy(const Table *table)
{
    const json_t *renamed_from = json_object_get(table_tree(table), "source");
    const json_t *names = renamed_from ? renamed_from : table_tree(table);
    Buffer sql = {0};
    sql_format(&sql, "ALTER TABLE %I.%I REPLICA IDENTITY FULL;", tree_text_or_empty(names, "schema"),
               tree_text_or_empty(names, "name"));
    return buffer_release(&sql);
}

void bytes_add_json(Buffer *out, const Value *value)
{
    buffer_add_text(out, "{\"hex\":\"");
    for (size_t at = 0; at < value->size; at++)
        buffer_format(out, "%02x", (uint8_t)value->data[at]);
    buffer_add_text(out, "\"}");
}

static bool add_json(Buffer *out, const Table *table, const Value *row, Error *error)
{
    const char *separator = "";
    buffer_add_char(out, '{');
    for (size_t at = 0; at < table->column_count; at++) {
        if (!value_is_known(&row[at]))
            continue;
        if (row[at].state == VALUE_UNDECODED)
            return value_refuse_undecoded(table, at, error);
        buffer_add_text(out, separator);
        separator = ",";
        json_add_string(out, table->columns[at].name, strlen(table->columns[at].name));
        buffer_add_char(out, ':');
        if (row[at].state == VALUE_NULL)
            buffer_add_text(out, "null");
        else if (row[at].state == VALUE_BYTES)
            bytes_add_json(out, &row[at]);
        else
            json_add_string(out, row[at].data, row[at].size);
    }
    buffer_add_char(out, '}');
    return true;
}

static bool row_to_json(const Table *table, const Value *row, char **json, Error *error)
{
    if (!row)
        return true;
    Buffer text = {0};
    const bool made = add_json(&text, table, row, error);
    *json = buffer_release(&text);
    return made;
}

bool change_to_json(const Change *change, RowsJson *rows, Error *error)
{
    *rows = (RowsJson){0};
    return row_to_json(change->table, change->old_row, &rows->old_row, error) &&
           row_to_json(change->table, change->new_row, &rows->new_row, error);
}

void rows_json_free(RowsJson *rows)
{
    free(rows->old_row);
    free(rows->new_row);
}
