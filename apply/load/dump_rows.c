#include "apply/load/dump_rows.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    FLUSH_SIZE = 64 << 10,
};

bool dump_flush(Buffer *script, Error *error)
{
    const bool written = descriptor_write(STDOUT_FILENO, "the output", script->data, script->size, error);
    buffer_clear(script);
    return written;
}

/* The source's query, and how each INSERT begins. */
static void describe(const SourceSnapshot *snapshot, const TablePlan *plan, Buffer *query, Buffer *opening)
{
    const LoadStamp stamp = {snapshot->time, snapshot->bound};
    bool overrides = false;
    size_t count = 0;
    buffer_add_text(query, "select ");
    sql_format(opening, "INSERT INTO %I.%I", plan->target->schema, plan->target->name);
    for (size_t i = 0; i < plan->target->column_count; i++) {
        const Column *column = &plan->target->columns[i];
        if (column->generated)
            continue;
        overrides |= column->identity == 'a';
        buffer_add_text(query, count > 0 ? ", " : "");
        table_plan_add_column(plan, i, &stamp, query);
        sql_format(opening, "%s%I", count++ > 0 ? ", " : " (", column->name);
    }
    buffer_add_text(opening, count == 0  ? " DEFAULT VALUES"
                             : overrides ? ") OVERRIDING SYSTEM VALUE VALUES"
                                         : ") VALUES");
    sql_format(query, " from only %I.%I where ", plan->source->schema, plan->source->name);
    table_plan_add_condition(plan, query);
}

static void add_insert(Buffer *script, const Buffer *opening, const PGresult *row)
{
    buffer_add(script, opening->data, opening->size);
    for (int field = 0; field < PQnfields(row); field++) {
        buffer_add_text(script, field > 0 ? ", " : " (");
        if (PQgetisnull(row, 0, field))
            buffer_add_text(script, "NULL");
        else
            sql_add_literal(script, PQgetvalue(row, 0, field), (size_t)PQgetlength(row, 0, field));
    }
    buffer_add_text(script, PQnfields(row) > 0 ? ");\n" : ";\n");
}

bool dump_add_rows(Buffer *script, const SourceSnapshot *snapshot, const TablePlan *plan, uint64_t *count, Error *error)
{
    PGconn *source = snapshot->connection;
    Buffer query = {0};
    Buffer opening = {0};
    describe(snapshot, plan, &query, &opening);
    bool going =
        (PQsendQuery(source, buffer_text(&query)) && PQsetSingleRowMode(source)) || pg_error(source, NULL, error);
    for (PGresult *row; going && (row = PQgetResult(source)); PQclear(row)) {
        if (PQresultStatus(row) == PGRES_SINGLE_TUPLE) {
            add_insert(script, &opening, row);
            ++*count;
        } else if (PQresultStatus(row) != PGRES_TUPLES_OK) {
            going = pg_error(source, row, error);
        }
        if (going && script->size >= FLUSH_SIZE) {
            going = dump_flush(script, error);
            log_progress("%" PRIu64 " rows, now of %s.%s", *count, plan->source->schema, plan->source->name);
        }
    }
    buffer_free(&query);
    buffer_free(&opening);
    return going || error_prefix(error, "could not dump table \"%s\".\"%s\"", plan->source->schema, plan->source->name);
}
