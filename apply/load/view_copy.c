#include "apply/load/view_copy.h"

#include "apply/ddl/code_check.h"
#include "apply/load/snapshot.h"
#include "apply/postgres/books/snapshots.h"
#include "apply/postgres/writers/writers.h"
#include "common/pg/sql.h"
#include "common/rules/plan.h"

static bool has_oid(void *oid, const Table *table)
{
    return table->oid == *(const uint32_t *)oid;
}

/* A view's columns can only be renamed, so they go by position. */
static void add_query(Buffer *sql, const TablePlan *plan, const SourceSnapshot *snapshot)
{
    buffer_add_text(sql, "COPY (SELECT ");
    for (size_t index = 0; index < plan->target->column_count; index++) {
        buffer_add_text(sql, index ? ", " : "");
        table_plan_add_column(plan, index, &(LoadStamp){snapshot->time, snapshot->bound}, sql);
    }
    sql_format(sql, " FROM %I.%I WHERE %s AND (", plan->source->schema, plan->source->name,
               tree_bool(table_tree(plan->source), "populated") ? "true" : "false");
    table_plan_add_condition(plan, sql);
    buffer_add_text(sql, ")) TO STDOUT");
}

static bool end_copy(PGconn *connection, Error *error)
{
    const bool ended = pg_expect(connection, PQgetResult(connection), PGRES_COMMAND_OK, error);
    PQclear(PQgetResult(connection));
    return ended;
}

/* Leaves the target ready for a rollback, whatever fails. */
static bool relay_rows(PGconn *source, PGconn *target, Error *error)
{
    bool sent = true;
    char *row;
    for (int size; sent && (size = PQgetCopyData(source, &row, false)) > 0; PQfreemem(row))
        sent = PQputCopyData(target, row, size) == 1 || pg_error(target, NULL, error);
    const bool read = sent && end_copy(source, error);
    PQputCopyEnd(target, read ? NULL : "the source failed");
    Error ignored;
    return end_copy(target, read ? error : &ignored) && read;
}

/* DELETE keeps no reader waiting, as the source's concurrent refresh did not. */
static bool replace_rows(PGconn *target, const TablePlan *plan, const SourceSnapshot *snapshot, TableName name,
                         const char *own_rows, Error *error)
{
    PGconn *source = snapshot->connection;
    Buffer query = {0};
    Buffer load = {0};
    add_query(&query, plan, snapshot);
    sql_format(&load, "DELETE FROM %I.%I WHERE %s; COPY %I.%I FROM STDIN", name.schema, name.name, own_rows,
               name.schema, name.name);
    const bool replaced = pg_expect(source, PQexec(source, buffer_text(&query)), PGRES_COPY_OUT, error) &&
                          pg_expect(target, PQexec(target, buffer_text(&load)), PGRES_COPY_IN, error) &&
                          relay_rows(source, target, error);
    buffer_free(&query);
    buffer_free(&load);
    return replaced;
}

static bool check_code(PGconn *target, const ApplySettings *settings, TableName name, Error *error)
{
    CodeChecker checker = {.connection = target, .trusted_roles = settings->trusted_roles};
    json_t *roots = json_array();
    code_add_name(roots, name.schema, name.name, false);
    const bool passed = code_check(&checker, roots, CODE_FOR_WRITING, NULL, error);
    json_decref(roots);
    return passed;
}

static bool replace_own_rows(PGconn *target, const ApplySettings *settings, const TablePlan *plan,
                             const SourceSnapshot *snapshot, TableName name, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &(DdlSettings){.apply = settings->id.text}, .error = error};
    const Writers writers =
        writers_find(&carrier, (WritersQuestion){.table = table_tree(plan->target), .companions = "{}"});
    if (writers.other && !writers.own_rows)
        carrier.failed = !error_set(error, ERROR_FAILED,
                                    "Exclude the view, or give each source's a name of its own with `rename table`.",
                                    "%s, and nothing tells their rows apart", writers.other);
    const bool replaced =
        !carrier.failed && replace_rows(target, plan, snapshot, name, writers.other ? writers.own_rows : "true", error);
    return carrier_free(&carrier) && replaced;
}

bool view_copy(PGconn *target, const ApplySettings *settings, uint32_t oid, TableName name, Error *error)
{
    if (!settings->source)
        return error_set(error, ERROR_FAILED, "Set `source` in the apply's section, or exclude the view.",
                         "materialized view \"%s\".\"%s\" must be copied again, because the log does not hold its old "
                         "rows, and the apply has no source to read",
                         name.schema, name.name);
    const SnapshotRequest request = {.conninfo = settings->source,
                                     .database = settings->database,
                                     .home = settings->home,
                                     .filter = has_oid,
                                     .filter_context = &oid};
    SourceSnapshot snapshot;
    TablePlan *plan = NULL;
    /* If the source has dropped it, that is on its way. */
    const bool copied = source_snapshot_take(&request, &snapshot, error) &&
                        (snapshot.table_count == 0 ||
                         (table_plan_new(settings->rules, settings->database, snapshot.tables[0], &plan, error) &&
                          (!plan->included || (check_code(target, settings, name, error) &&
                                               replace_own_rows(target, settings, plan, &snapshot, name, error))))) &&
                        snapshots_record_rows(target, settings->id.text, oid, &name, snapshot.xids,
                                              source_snapshot_position(&snapshot, snapshot.bound), error);
    table_plan_free(plan);
    source_snapshot_close(&snapshot);
    return copied || error_prefix(error, "could not copy materialized view \"%s\".\"%s\" again from the source",
                                  name.schema, name.name);
}
