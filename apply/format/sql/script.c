#include "apply/format/sql/script.h"

#include "apply/format/describe.h"
#include "common/base/log.h"
#include "common/base/text.h"

#include <stdlib.h>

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
};

static const char ROW_CHECK[] =
    "CREATE OR REPLACE PROCEDURE pg_temp.one_row(hit bigint) LANGUAGE plpgsql AS $$\n"
    "BEGIN\n"
    "    IF hit <> 1 THEN\n"
    "        RAISE 'the statement on this line hit % rows, not 1: its row has changed or is gone', hit;\n"
    "    END IF;\n"
    "END $$;\n";

void script_free(Script *script)
{
    free(script->database);
    map_free(&script->warned_views, NULL);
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

void script_add_preamble(Buffer *out, bool in_transaction)
{
    buffer_add_text(out, "\\set ON_ERROR_STOP on\n\\set QUIET on\n");
    if (in_transaction)
        buffer_add_text(out, "BEGIN;\n");
    for (size_t i = 0; i < LENGTH_OF(SETTINGS); i++)
        buffer_format(out, "SET %s%s;\n", in_transaction ? "LOCAL " : "", SETTINGS[i]);
    buffer_add_text(out, ROW_CHECK);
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
