#include "apply/ddl/carrier.h"

#include "apply/ddl/code_path.h"
#include "common/base/text.h"
#include "common/pg/calls.h"
#include "common/pg/sql.h"

#define OPEN_SAVEPOINT "SAVEPOINT placer_ddl"
#define KEEP_SAVEPOINT "RELEASE placer_ddl"
#define UNDO_SAVEPOINT "ROLLBACK TO placer_ddl; RELEASE placer_ddl"

bool carrier_free(Carrier *carrier)
{
    arena_free(&carrier->arena);
    return !carrier->failed;
}

const char *carrier_keep(Carrier *carrier, Buffer *text)
{
    const char *kept = arena_string(&carrier->arena, buffer_text(text));
    buffer_free(text);
    return kept;
}

const char *carrier_sql(Carrier *carrier, const char *format, ...)
{
    Buffer sql = {0};
    va_list arguments;
    va_start(arguments, format);
    sql_vformat(&sql, format, arguments);
    va_end(arguments);
    return carrier_keep(carrier, &sql);
}

const char *carrier_name(Carrier *carrier, const json_t *tree)
{
    return carrier_sql(carrier, "%I.%I", tree_text_or_empty(tree, "schema"), tree_text_or_empty(tree, "name"));
}

void carrier_run(Carrier *carrier, const char *sql)
{
    carrier->failed = carrier->failed || !pg_run(carrier->connection, sql, PG_NO_PARAMETERS, carrier->error);
}

Rows carrier_query(Carrier *carrier, const char *sql, PgParameters parameters)
{
    PGresult *result = carrier->failed ? NULL : pg_query(carrier->connection, sql, parameters, carrier->error);
    carrier->failed = result == NULL;
    Rows rows = {.count = (size_t)PQntuples(result), .width = (size_t)PQnfields(result)};
    rows.cells = arena_zeroed(&carrier->arena, rows.count * rows.width + 1, sizeof(const char *));
    for (size_t cell = 0; cell < rows.count * rows.width; cell++) {
        const int row = (int)(cell / rows.width), column = (int)(cell % rows.width);
        if (!PQgetisnull(result, row, column))
            rows.cells[cell] = arena_string(&carrier->arena, PQgetvalue(result, row, column));
    }
    PQclear(result);
    return rows;
}

const char *carrier_value(Carrier *carrier, const char *sql, PgParameters parameters)
{
    return carrier_query(carrier, sql, parameters).cells[0];
}

void carrier_try_each(Carrier *carrier, const char *query, PgParameters parameters)
{
    const Rows statements = carrier_query(carrier, query, parameters);
    for (size_t row = 0; row < statements.count; row++)
        carrier_try(carrier, rows_cell(&statements, row, 0));
}

static const char *keep_field(Carrier *carrier, const PGresult *result, int field)
{
    const char *text = PQresultErrorField(result, field);
    return arena_string(&carrier->arena, text ? text : "");
}

/* An unknown function, type or table, met inside a function. */
static bool misses_a_name_in_code(const Carrier *carrier, const PGresult *result)
{
    return PQresultErrorField(result, PG_DIAG_CONTEXT) &&
           (carrier_refused_with(carrier, "42883") || carrier_refused_with(carrier, "42704") ||
            carrier_refused_with(carrier, "42P01"));
}

static bool try_once(Carrier *carrier, const char *sql, bool *needs_path)
{
    carrier->refusal = (Refusal){"", ""};
    /* Outside a transaction the statements of one string already succeed or fail together. */
    const bool nested = PQtransactionStatus(carrier->connection) == PQTRANS_INTRANS;
    if (nested)
        carrier_run(carrier, OPEN_SAVEPOINT);
    if (carrier->failed)
        return false;
    PGresult *result = pg_call_exec(carrier->connection, sql);
    const bool done = PQresultStatus(result) != PGRES_FATAL_ERROR;
    if (!done) {
        Error cause;
        pg_error(carrier->connection, result, &cause);
        carrier->refusal =
            (Refusal){keep_field(carrier, result, PG_DIAG_SQLSTATE), arena_string(&carrier->arena, cause.message)};
        *needs_path = misses_a_name_in_code(carrier, result);
        carrier->failed = cause.kind == ERROR_TRANSIENT;
        if (carrier->failed)
            *carrier->error = cause;
    }
    PQclear(result);
    if (nested)
        carrier_run(carrier, done ? KEEP_SAVEPOINT : UNDO_SAVEPOINT);
    return done;
}

/* Takes the roots. */
static void check_code(Carrier *carrier, json_t *roots, CodeUse use)
{
    if (!carrier->failed && json_array_size(roots) > 0) {
        carrier->checker.connection = carrier->connection;
        carrier->checker.trusted_roles = carrier->settings->trusted_roles;
        carrier->failed = !code_check(&carrier->checker, roots, use, NULL, carrier->error);
    }
    json_decref(roots);
}

void carrier_check_code(Carrier *carrier, const char *sql)
{
    json_t *roots = json_array();
    code_add_names_in(roots, sql);
    check_code(carrier, roots, CODE_FOR_ALTERING);
}

void carrier_check_table(Carrier *carrier, const Table *table, CodeUse use)
{
    json_t *roots = json_array();
    /* A history table has none of the source's columns. */
    if (carrier->settings->history)
        code_add_name(roots, table->schema, table->name, false);
    else
        code_add_table(roots, table);
    check_code(carrier, roots, use);
}

bool carrier_try(Carrier *carrier, const char *sql)
{
    if (carrier->settings)
        carrier_check_code(carrier, sql);
    bool needs_path = false;
    const bool done = try_once(carrier, sql, &needs_path);
    if (!needs_path || !carrier->settings)
        return done;
    Buffer again = {0};
    code_path_add_always(&again, carrier->settings->trusted_roles);
    sql_format(&again, "%s\n;SELECT pg_catalog.set_config('search_path', %L, false)", sql,
               carrier_value(carrier, "SHOW search_path", PG_NO_PARAMETERS));
    return try_once(carrier, carrier_keep(carrier, &again), &needs_path);
}

bool carrier_refused_with(const Carrier *carrier, const char *state)
{
    return text_equal(carrier->refusal.state, state);
}

bool carrier_met_duplicate(const Carrier *carrier)
{
    /* A column, object, function, schema or relation. */
    static const char *const DUPLICATES[] = {"42701", "42710", "42723", "42P06", "42P07"};
    bool met = false;
    for (size_t index = 0; index < LENGTH_OF(DUPLICATES); index++)
        met |= carrier_refused_with(carrier, DUPLICATES[index]);
    return met;
}

bool carrier_try_create(Carrier *carrier, const char *sql)
{
    return carrier_try(carrier, sql) || carrier_met_duplicate(carrier);
}

void carrier_give_up(Carrier *carrier, const char *label)
{
    if (!carrier->failed)
        error_set(carrier->error, ERROR_FAILED, "Make that change on the target yourself, or exclude the table.",
                  "could not carry %s to the target: %s", label, carrier->refusal.message);
    carrier->failed = true;
}

void carrier_empty_table(Carrier *carrier, const char *table)
{
    /* A foreign key blocks TRUNCATE even in a replica's session, where it lets DELETE through. */
    const bool is_referenced = carrier_value(
        carrier, "SELECT 1 FROM pg_constraint WHERE confrelid = $1::regclass LIMIT 1", PG_PARAMETERS(table));
    const char *sql = carrier_sql(carrier, is_referenced ? "DELETE FROM ONLY %s" : "TRUNCATE ONLY %s", table);
    if (!carrier_try(carrier, sql))
        carrier_give_up(carrier, carrier_sql(carrier, "the emptying of table %s", table));
}
