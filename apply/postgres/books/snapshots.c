#include "apply/postgres/books/snapshots.h"

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/pg/rows.h"

#include <stdlib.h>

typedef struct {
    Scn bound;
    uint64_t xmax;
    uint64_t *running; /* ascending, as the server writes them */
    size_t running_count;
} Snapshot;

struct Snapshots {
    Map by_table;
    Map converged;
    Map by_name;    /* oids */
    Snapshot *last; /* shared by the tables of one load */
    const char *last_xids;
    Scn last_bound;
    bool has_awaited;
    Arena arena;
};

static bool record(PGconn *target, const char *apply, uint32_t table_oid, const TableName *table, const char *xids,
                   Position bound, bool rows_only, Error *error)
{
    return pg_run(target,
                  "INSERT INTO placer.snapshot (apply, source_oid, source_schema, source_table, xids, bound, rows_only,"
                  " system_id, timeline) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)"
                  " ON CONFLICT (apply, source_oid, rows_only) DO UPDATE SET source_schema = $3, source_table = $4,"
                  " xids = $5, bound = $6, system_id = $8, timeline = $9, taken_at = DEFAULT",
                  PG_PARAMETERS(apply, pg_number(table_oid).text, table ? table->schema : NULL,
                                table ? table->name : NULL, xids, scn_text(bound.scn).text,
                                rows_only ? "true" : "false", pg_number(bound.system_id).text,
                                pg_number(bound.timeline).text),
                  error);
}

bool snapshots_record(PGconn *target, const char *apply, uint32_t table_oid, const TableName *table, const char *xids,
                      Position bound, Error *error)
{
    return snapshots_forget(target, apply, table_oid, error) &&
           record(target, apply, table_oid, table, xids, bound, false, error);
}

bool snapshots_record_rows(PGconn *target, const char *apply, uint32_t table_oid, const TableName *table,
                           const char *xids, Position bound, Error *error)
{
    return record(target, apply, table_oid, table, xids, bound, true, error);
}

bool snapshots_forget(PGconn *target, const char *apply, uint32_t table_oid, Error *error)
{
    return pg_run(target, "DELETE FROM placer.snapshot WHERE apply = $1 AND source_oid = $2",
                  PG_PARAMETERS(apply, pg_number(table_oid).text), error);
}

bool snapshots_check_not_stranded(PGconn *target, const ApplySettings *settings, Error *error)
{
    PGresult *result =
        pg_query(target,
                 "SELECT system_id, timeline, max(bound) FROM placer.snapshot WHERE apply = $1 AND bound < $2"
                 " AND bound > (SELECT scn FROM placer.progress WHERE apply = $1 AND ahead_from = '0/0')"
                 " GROUP BY 1, 2",
                 PG_PARAMETERS(settings->id.text, scn_text(SNAPSHOT_AWAITED).text), error);
    bool checked = result != NULL;
    Scn fork = 0;
    for (int row = 0; checked && !fork && row < PQntuples(result); row++) {
        const Position last = {pg_u64(result, row, 0), (uint32_t)pg_int(result, row, 1), pg_scn(result, row, 2) - 1};
        checked = consumer_find_fork(settings->home, &last, &fork, error);
    }
    PQclear(result);
    if (!checked || !fork)
        return checked;
    error_set(error, ERROR_FAILED, NULL, "the target was loaded from past %s, where a failover left that timeline",
              scn_text(fork).text);
    return error_hint(error, "Load it again with \"placer instantiate %s --reload\".", settings->name);
}

/* "xmin:xmax:xip,…" */
static Snapshot *parse_snapshot(Arena *arena, const char *xids, Scn bound)
{
    Snapshot *snapshot = arena_zeroed(arena, 1, sizeof *snapshot);
    *snapshot = (Snapshot){.bound = bound, .xmax = UINT64_MAX};
    const char *colon = xids ? strchr(xids, ':') : NULL;
    if (!colon)
        return snapshot;
    char *next;
    snapshot->xmax = strtoull(colon + 1, &next, 10);
    snapshot->running = arena_zeroed(arena, strlen(next) + 1, sizeof *snapshot->running);
    while (next[0] && next[1])
        snapshot->running[snapshot->running_count++] = strtoull(next + 1, &next, 10);
    return snapshot;
}

Snapshots *snapshots_new(void)
{
    return memory_zeroed(1, sizeof(Snapshots));
}

static void add_to(Snapshots *snapshots, Map *tables, uint32_t table_oid, const char *xids, Scn bound)
{
    if (bound == SNAPSHOT_AWAITED) {
        map_put(tables, table_oid, parse_snapshot(&snapshots->arena, NULL, bound));
        snapshots->has_awaited = true;
        return;
    }
    if (!snapshots->last || bound != snapshots->last_bound || !text_equal(xids, snapshots->last_xids)) {
        snapshots->last = parse_snapshot(&snapshots->arena, xids, bound);
        snapshots->last_xids = xids ? arena_string(&snapshots->arena, xids) : NULL;
        snapshots->last_bound = bound;
    }
    map_put(tables, table_oid, snapshots->last);
}

void snapshots_add(Snapshots *snapshots, uint32_t table_oid, const char *xids, Scn bound)
{
    add_to(snapshots, &snapshots->by_table, table_oid, xids, bound);
}

bool snapshots_load(PGconn *target, const char *apply, Snapshots **snapshots, Error *error)
{
    *snapshots = NULL;
    PGresult *result =
        pg_query(target,
                 "SELECT source_oid, xids::text, bound, rows_only, source_schema, source_table FROM placer.snapshot"
                 " WHERE apply = $1 ORDER BY 3, 2",
                 PG_PARAMETERS(apply), error);
    if (!result)
        return false;
    *snapshots = snapshots_new();
    for (int row = 0; row < PQntuples(result); row++) {
        const uint32_t oid = (uint32_t)pg_u64(result, row, 0);
        const bool rows_only = pg_bool(result, row, 3);
        const TableName name = {pg_text(result, row, 4), pg_text(result, row, 5)};
        add_to(*snapshots, rows_only ? &(*snapshots)->converged : &(*snapshots)->by_table, oid, pg_text(result, row, 1),
               pg_scn(result, row, 2));
        if (oid && name.name && !rows_only && pg_scn(result, row, 2) != SNAPSHOT_AWAITED)
            map_put(&(*snapshots)->by_name, table_name_hash(name), map_value_of(oid));
    }
    PQclear(result);
    return true;
}

void snapshots_free(Snapshots *snapshots)
{
    if (!snapshots)
        return;
    map_free(&snapshots->by_table, NULL);
    map_free(&snapshots->converged, NULL);
    map_free(&snapshots->by_name, NULL);
    arena_free(&snapshots->arena);
    free(snapshots);
}

uint64_t table_name_hash(TableName name)
{
    return hash_bytes(name.name, strlen(name.name), hash_bytes(name.schema, strlen(name.schema), 0));
}

uint32_t snapshots_find_name(const Snapshots *snapshots, TableName name)
{
    return (uint32_t)(uintptr_t)map_get(&snapshots->by_name, table_name_hash(name));
}

bool snapshots_await(const Snapshots *snapshots, uint32_t table_oid)
{
    const Snapshot *snapshot = map_get(&snapshots->by_table, table_oid);
    return snapshot && snapshot->bound == SNAPSHOT_AWAITED;
}

static int compare_xids(const void *left, const void *right)
{
    return (load_u64(left) > load_u64(right)) - (load_u64(left) < load_u64(right));
}

static bool shows(const Snapshot *snapshot, const Transaction *transaction)
{
    if (!snapshot || transaction->commit_scn >= snapshot->bound || transaction->xid >= snapshot->xmax)
        return false;
    return snapshot->running_count == 0 ||
           !bsearch(&transaction->xid, snapshot->running, snapshot->running_count, sizeof(uint64_t), compare_xids);
}

bool snapshots_cover_ddl(const Snapshots *snapshots, const Transaction *transaction, uint32_t table_oid)
{
    if (transaction->commit_scn >= snapshots->last_bound && !snapshots->has_awaited)
        return false;
    const Snapshot *snapshot = map_get(&snapshots->by_table, table_oid);
    return shows(snapshot ? snapshot : map_get(&snapshots->by_table, 0), transaction);
}

bool snapshots_cover(const Snapshots *snapshots, const Transaction *transaction, uint32_t table_oid)
{
    return (transaction->commit_scn < snapshots->last_bound || snapshots->has_awaited) &&
           (shows(map_get(&snapshots->converged, table_oid), transaction) ||
            snapshots_cover_ddl(snapshots, transaction, table_oid));
}

Scn snapshots_last_bound(const Snapshots *snapshots)
{
    return snapshots->last_bound;
}
