#include "apply/load/snapshot.h"

#include "apply/load/fence.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

#include <stdlib.h>

enum {
    MAX_TRIES = 30,
    RETRY_MS = 100,
};

/* Row security must fail a read rather than hide rows from it. */
#define BEGIN_READING "begin isolation level repeatable read read only; set local row_security = off;"

static bool identify(PGconn *source, SourceSnapshot *snapshot, Error *error)
{
    PGresult *result = pg_query(source, "select pg_is_in_recovery(), system_identifier from pg_control_system()",
                                PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    const bool standby = pg_bool(result, 0, 0);
    snapshot->system_id = (uint64_t)pg_int(result, 0, 1);
    PQclear(result);
    return !standby || error_set(error, ERROR_CONFIG, "Point `source` at the primary.",
                                 "cannot take a snapshot of a standby, which does not list the open transactions");
}

/* Its date is known only with the snapshot's bound. */
static void note_name(const SnapshotRequest *request, const Table *table)
{
    const TableName name = {table->schema, table->name};
    if (request->rules && rule_set_follows(request->rules, request->database, name))
        tracked_add(rule_set_tracked(request->rules), (TrackedTable){.kind = TRACKED_NAMED,
                                                                     .database = request->database,
                                                                     .oid = table->oid,
                                                                     .name = name,
                                                                     .since = SCN_MAX});
}

static void date_names(const SnapshotRequest *request, Scn bound)
{
    const Tracked *tracked = request->rules ? rule_set_tracked(request->rules) : &(Tracked){0};
    for (size_t at = 0; at < tracked->count; at++) {
        if (tracked->tables[at]->since == SCN_MAX)
            tracked->tables[at]->since = bound;
    }
}

static bool list_wanted(const SnapshotRequest *request, SourceSnapshot *snapshot, Error *error)
{
    catalog_free_tables(snapshot->tables, snapshot->table_count);
    if (!catalog_list_tables(snapshot->connection, request->extension_tables, &snapshot->tables, &snapshot->table_count,
                             error))
        return false;
    size_t kept = 0;
    for (size_t index = 0; index < snapshot->table_count; index++) {
        const Table *table = snapshot->tables[index];
        const bool logged = request->with_unlogged || text_equal(tree_text(table_tree(table), "persistence"), "p");
        note_name(request, table);
        if (logged && (!request->filter || request->filter(request->filter_context, table)))
            snapshot->tables[kept++] = table;
        else
            table_release(table);
    }
    snapshot->table_count = kept;
    return true;
}

/* The statements that lock the listed tables. They also tell whether two lists name the same tables. */
static char *lock_statements(const SourceSnapshot *snapshot)
{
    Buffer sql = {0};
    for (size_t index = 0; index < snapshot->table_count; index++) {
        const Table *table = snapshot->tables[index];
        if (table->kind == 'm')
            continue;
        sql_format(&sql, "lock table only %I.%I in access share mode;", table->schema, table->name);
    }
    return buffer_release(&sql);
}

/* A table that went away since it was listed leaves *locked false. */
static bool begin_locked(PGconn *source, const char *locks, bool *locked, Error *error)
{
    char *sql = string_format(BEGIN_READING "%s", locks);
    PGresult *result = PQexec(source, sql);
    free(sql);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    *locked = PQresultStatus(result) == PGRES_COMMAND_OK;
    const bool raced = text_equal(state, "42P01") || text_equal(state, "3F000") || text_equal(state, "40P01");
    const bool ok = *locked || raced || pg_error(source, result, error);
    if (text_equal(state, "42501"))
        error_hint(error,
                   "Grant the source role SELECT on every table, for example with: GRANT pg_read_all_data TO %s;",
                   PQuser(source));
    PQclear(result);
    return ok || error_prefix(error, "could not lock the source's tables");
}

static bool export_snapshot(SourceSnapshot *snapshot, Error *error)
{
    PGresult *result = pg_query(snapshot->connection,
                                "select pg_export_snapshot(), pg_current_snapshot(),"
                                " (extract(epoch from clock_timestamp()) * 1000000)::int8",
                                PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    free(snapshot->name);
    free(snapshot->xids);
    snapshot->name = string_copy(PQgetvalue(result, 0, 0));
    snapshot->xids = string_copy(PQgetvalue(result, 0, 1));
    snapshot->time = pg_int(result, 0, 2);
    PQclear(result);
    return true;
}

/* A materialized view cannot be locked by name. Reading it locks it, and then its file shows a refresh in between. */
static bool hold_views(const SourceSnapshot *snapshot, bool *steady, Error *error)
{
    Buffer sql = {0};
    for (size_t index = 0; index < snapshot->table_count; index++) {
        const Table *table = snapshot->tables[index];
        if (table->kind == 'm' && tree_bool(table_tree(table), "populated"))
            sql_format(&sql, "select from %I.%I limit 0;", table->schema, table->name);
    }
    char *moved = NULL;
    const bool ok = sql.size == 0 || (pg_run(snapshot->connection, buffer_text(&sql), PG_NO_PARAMETERS, error) &&
                                      pg_query_value(snapshot->connection,
                                                     "select oid from pg_class where relkind = 'm'"
                                                     " and relfilenode <> pg_relation_filenode(oid)",
                                                     PG_NO_PARAMETERS, &moved, error));
    *steady = moved == NULL;
    free(moved);
    buffer_free(&sql);
    return ok;
}

/* The locks come before the snapshot, because a table rewritten after the snapshot would read as empty. So the tables
 * are listed twice, and the try counts only if the lists agree. */
static bool try_snapshot(const SnapshotRequest *request, SourceSnapshot *snapshot, bool *taken, Error *error)
{
    if (!list_wanted(request, snapshot, error))
        return false;
    char *locks = lock_statements(snapshot);
    bool ok = begin_locked(snapshot->connection, locks, taken, error);
    if (ok && *taken) {
        ok = export_snapshot(snapshot, error) && list_wanted(request, snapshot, error);
        char *needed = lock_statements(snapshot);
        *taken = text_equal(locks, needed);
        free(needed);
    }
    free(locks);
    if (ok && *taken)
        ok = hold_views(snapshot, taken, error);
    return ok && (*taken || pg_run(snapshot->connection, "rollback", PG_NO_PARAMETERS, error));
}

static bool take_steady_snapshot(const SnapshotRequest *request, SourceSnapshot *snapshot, Error *error)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        bool taken = false;
        if (!try_snapshot(request, snapshot, &taken, error))
            return false;
        if (taken)
            return true;
        if (!signals_sleep(RETRY_MS))
            break;
    }
    return error_set(error, ERROR_TRANSIENT,
                     "Try again once the migration has ended, or exclude the short-lived tables.",
                     "could not take a snapshot, because the source's tables kept being created or dropped");
}

/* The snapshot may show asynchronous commits that are not on disk yet. A commit of our own flushes them, and its
 * position lies past them all. */
static bool mark_bound(const char *conninfo, SourceSnapshot *snapshot, Error *error)
{
    PGconn *second = NULL;
    if (!pg_connect(conninfo, "source", &second, error))
        return false;
    PGresult *result = pg_query(second,
                                "set transaction read write; set synchronous_commit = local;"
                                " select lsn, ('x' || left(pg_walfile_name(lsn), 8))::bit(32)::int8"
                                " from pg_logical_emit_message(true, 'placer', '') lsn",
                                PG_NO_PARAMETERS, error);
    const bool ok = result != NULL;
    if (ok) {
        scn_parse(PQgetvalue(result, 0, 0), &snapshot->bound);
        snapshot->timeline = (uint32_t)pg_int(result, 0, 1);
    }
    PQclear(result);
    PQfinish(second);
    return ok || error_prefix(error, "could not mark the snapshot's place in the source's log");
}

bool source_snapshot_take(const SnapshotRequest *request, SourceSnapshot *snapshot, Error *error)
{
    *snapshot = (SourceSnapshot){0};
    if (!pg_connect(request->conninfo, "source", &snapshot->connection, error) ||
        !pg_run(snapshot->connection, "set jit = off", PG_NO_PARAMETERS, error) ||
        !identify(snapshot->connection, snapshot, error))
        return false;
    if (request->home &&
        !fence_pass(snapshot->connection, request->home, request->database, snapshot->system_id, error))
        return false;
    if (!take_steady_snapshot(request, snapshot, error) || !mark_bound(request->conninfo, snapshot, error))
        return false;
    date_names(request, snapshot->bound);
    return true;
}

bool source_snapshot_join(const SourceSnapshot *snapshot, const char *conninfo, PGconn **connection, Error *error)
{
    if (!pg_connect(conninfo, "source", connection, error))
        return false;
    Buffer sql = {0};
    sql_format(&sql, BEGIN_READING "set transaction snapshot %L", snapshot->name);
    const bool ok = pg_run(*connection, buffer_text(&sql), PG_NO_PARAMETERS, error);
    buffer_free(&sql);
    return ok;
}

void source_snapshot_close(SourceSnapshot *snapshot)
{
    PQfinish(snapshot->connection);
    free(snapshot->name);
    free(snapshot->xids);
    catalog_free_tables(snapshot->tables, snapshot->table_count);
    *snapshot = (SourceSnapshot){0};
}
