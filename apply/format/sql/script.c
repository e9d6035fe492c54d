#include "apply/format/sql/script.h"

#include "apply/format/describe.h"
#include "common/base/embed.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

EMBED_TEXT(SCRIPT_GUARDS, "apply/format/sql/guards.sql");
EMBED_TEXT(SCRIPT_CONSTRAINTS, "apply/format/sql/constraints.sql");

static const char *const SETTINGS[] = {
    "client_encoding = 'UTF8'",
    "search_path = ''",
    "session_replication_role = replica", /* what triggers and cascades did is in the script already */
    "row_security = off",
    "statement_timeout = 0",
    "DateStyle = 'ISO, MDY'",
    "IntervalStyle = postgres",
    "TimeZone = 'UTC'",
    "extra_float_digits = 3",
    "bytea_output = hex",
    "lc_monetary = 'C'",
    "xmloption = content",
    "array_nulls = on",
    "standard_conforming_strings = on",
    "client_min_messages = warning",
    "jit = off",
    "placer.by_name = :'by_name'",
};

void script_free(Script *script)
{
    free(script->database);
    map_free(&script->warned_views, NULL);
    map_free(&script->holders, NULL);
    map_free(&script->guarded, NULL);
}

bool script_check_database(Script *script, const Transaction *transaction, Error *error)
{
    if (!script->database) {
        script->database = string_copy(transaction->database);
        script->database_oid = transaction->database_oid;
    }
    return script->database_oid == transaction->database_oid ||
           error_set(error, ERROR_CONFIG, "Choose one with --database.",
                     "one script cannot hold changes of both database \"%s\" and database \"%s\"", script->database,
                     transaction->database);
}

bool script_leaves_out(Script *script, const Table *table)
{
    if (table->kind != 'm')
        return false;
    if (!map_put(&script->warned_views, table->oid, script))
        log_warning("the script leaves out materialized view \"%s.%s\": refresh it afterwards", table->schema,
                    table->name);
    return true;
}

static uint64_t name_key(const char *schema, const char *name)
{
    return hash_bytes(name, strlen(name), hash_bytes(schema, strlen(schema), 0));
}

void script_note_ddl(Script *script, const json_t *detail)
{
    const json_t *changes = json_object_get(detail, "changes");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const json_t *before = json_object_get(change, "before");
        const uint64_t key = name_key(tree_text_or_empty(before, "schema"), tree_text_or_empty(before, "name"));
        if (text_equal(tree_text(change, "kind"), "table") && tree_int(before, "oid") &&
            !map_get(&script->holders, key))
            map_put(&script->holders, key, map_value_of((uintptr_t)tree_int(before, "oid")));
    }
}

/* Whoever renames a table with a transformation has said where its rows go. */
static bool is_redirected(const Table *table)
{
    const json_t *source = table->is_reshaped ? json_object_get(table_tree(table), "source") : NULL;
    return source && !(text_equal(tree_text(source, "schema"), table->schema) &&
                       text_equal(tree_text(source, "name"), table->name));
}

/* An array that has each name at its column's number. A transformation chooses columns by name. */
static void add_column_names(Buffer *out, const Table *table)
{
    int number = 0;
    buffer_add_text(out, "ARRAY[");
    for (size_t i = 0; !table->is_reshaped && i < table->column_count; i++) {
        buffer_add_text(out, i > 0 ? ", " : "");
        while (++number < table->columns[i].number)
            buffer_add_text(out, "NULL, ");
        sql_format(out, "%L", table->columns[i].name);
    }
    buffer_add_text(out, "]::name[]");
}

bool script_guard_table(Script *script, Buffer *out, const Transaction *transaction, const Table *table, Error *error)
{
    void *serial = map_value_of(table->serial + 1);
    if (map_put(&script->guarded, table->oid, serial) == serial || is_redirected(table))
        return true;
    const void *holder = map_put(&script->holders, name_key(table->schema, table->name), map_value_of(table->oid));
    if (holder && (uintptr_t)holder != table->oid)
        return error_set(error, ERROR_FAILED,
                         "Make one script for the changes before the DDL, with --to, and one for those after it, with "
                         "--from and --exclude '*.* on ddl'.",
                         "one script cannot write to \"%s.%s\" at %s, as another table had that name earlier in it",
                         table->schema, table->name, scn_text(transaction->commit_scn).text);
    const size_t start = out->size;
    Buffer name = {0};
    sql_add_qualified(&name, table->schema, table->name);
    sql_format(out, "CALL pg_temp.same_table(%L", buffer_text(&name));
    buffer_format(out, ", %" PRIu32 ", %" PRId64 ", %" PRIu32 ", ", table->oid, (int64_t)transaction->system_id,
                  transaction->database_oid);
    add_column_names(out, table);
    buffer_add_char(out, ')');
    script_end_statement(out, start, false);
    buffer_free(&name);
    return true;
}

void script_add_start(Buffer *out)
{
    buffer_add_text(out, "\\set ON_ERROR_STOP on\n\\set QUIET on\n"
                         "\\if :{?by_name} \\else \\set by_name off \\endif\n"
                         "\\o /dev/null\n"
                         "-- If the script is cut off, psql fails for want of the \\endif.\n\\if true\n");
}

void script_add_end(Buffer *out)
{
    buffer_add_text(out, "\\endif\n\\o\n");
}

void script_add_settings(Buffer *out, bool is_local)
{
    for (size_t i = 0; i < LENGTH_OF(SETTINGS); i++)
        buffer_format(out, "SET %s%s;\n", is_local ? "LOCAL " : "", SETTINGS[i]);
    /* The check of the constraints must see what others have committed meanwhile. */
    if (!is_local)
        buffer_add_text(out, "SET default_transaction_isolation = 'read committed';\n");
}

void script_add_routines(Buffer *out)
{
    buffer_add_text(out, SCRIPT_GUARDS);
    buffer_add_text(out, SCRIPT_CONSTRAINTS);
}

void script_add_hold(Buffer *out)
{
    buffer_add_text(out, "DECLARE unfinished CURSOR WITH HOLD FOR SELECT pg_temp.cut_off();\n");
}

void script_add_release(Buffer *out)
{
    buffer_add_text(out, "CALL pg_temp.check_constraints(); CLOSE unfinished;\n");
}

void script_add_advance(Buffer *out, const char *name, const char *value, bool is_called)
{
    sql_format(out, "CALL pg_temp.advance(to_regclass(%L), %L, %s)", name, value, is_called ? "true" : "false");
}

static void insert_text(Buffer *out, size_t at, const char *text)
{
    const size_t size = strlen(text);
    buffer_reserve(out, size);
    memmove(out->data + at + size, out->data + at, out->size - at);
    memcpy(out->data + at, text, size);
    out->size += size;
}

void script_end_statement(Buffer *out, size_t start, bool checked)
{
    buffer_add_text(out, checked ? "; CALL pg_temp.one_row(:ROW_COUNT);\n" : ";\n");
    /* A name in a SQL_ASCII database can hold any bytes, and has no escaped form. */
    if (!utf8_is_valid(out->data + start, out->size - start)) {
        insert_text(out, start, "SET LOCAL client_encoding = 'SQL_ASCII';\n");
        buffer_add_text(out, "SET LOCAL client_encoding = 'UTF8';\n");
    }
}

void script_add_heading(Buffer *out, const Transaction *transaction)
{
    buffer_add_text(out, "\n-- ");
    describe_transaction(out, transaction);
    buffer_add_char(out, '\n');
}
