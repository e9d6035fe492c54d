#include "apply/postgres/history.h"

#include "common/pg/sql.h"

bool history_create_table(PGconn *target, const Table *table, Error *error)
{
    PGresult *found = pg_query(target,
                               "SELECT c.oid FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid"
                               " AND relname = $2 WHERE nspname = $1",
                               PG_PARAMETERS(table->schema, table->name), error);
    if (!found)
        return false;
    Buffer sql = {0};
    if (PQntuples(found) == 0)
        sql_format(&sql, "CREATE SCHEMA %I;", table->schema);
    if (PQntuples(found) == 0 || PQgetisnull(found, 0, 0))
        sql_format(&sql,
                   "CREATE TABLE %I.%I (op text NOT NULL, commit_scn pg_lsn NOT NULL, seq bigint NOT NULL, scn pg_lsn,"
                   " xid bigint, commit_time timestamptz, old jsonb, new jsonb)",
                   table->schema, table->name);
    PQclear(found);
    const bool made = sql.size == 0 || pg_run(target, buffer_text(&sql), PG_NO_PARAMETERS, error);
    buffer_free(&sql);
    return made || error_prefix(error, "could not create history table \"%s\".\"%s\"", table->schema, table->name);
}

void history_add_load_query(Buffer *sql, const Table *table, const char *rows, Scn scn, Timestamp time)
{
    sql_format(sql, "SELECT 'load', %L, 0, NULL, NULL, %L, NULL, pg_catalog.jsonb_object(ARRAY[", scn_text(scn).text,
               timestamp_text(time).text);
    for (size_t at = 0; at < table->column_count; at++) {
        sql_format(sql, "%s%L, ", at ? ", " : "", table->columns[at].name);
        /* format() gives a type's output, which a cast to text need not; num_nulls() does not look inside a row. */
        buffer_format(sql, "CASE pg_catalog.num_nulls(c%zu) WHEN 0 THEN pg_catalog.format('%%s', c%zu) END", at, at);
    }
    sql_format(sql, "]::pg_catalog.text[]) FROM (%s) r", rows);
    for (size_t at = 0; at < table->column_count; at++)
        buffer_format(sql, "%sc%zu%s", at ? ", " : "(", at, at + 1 == table->column_count ? ")" : "");
}
