/* One consistent view of a running source, and the tables in it. */
#pragma once

#include "apply/load/catalog.h"
#include "common/home/consumer.h"
#include "common/pg/connection.h"
#include "common/rules/rule_set.h"

/* Whether the caller wants a table. Partitioned tables are offered too. */
typedef bool TableFilter(void *context, const Table *table);

typedef struct {
    const char *conninfo;
    const char *database;
    /* The home whose queue will carry the later changes. The source must be that home's, and the snapshot waits for
     * transactions that the queue cannot deliver whole. Hold the queue first. NULL for a snapshot on its own. */
    const char *home;
    TableFilter *filter; /* NULL for every table */
    void *filter_context;
    const RuleSet *rules; /* if set, they are told which tables have the names that they give exactly */
    bool with_unlogged;
    ExtensionTables extension_tables;
} SnapshotRequest;

typedef struct {
    PGconn *connection; /* inside the snapshot's transaction, with every listed table locked */
    char *name;         /* for SET TRANSACTION SNAPSHOT and pg_dump */
    char *xids;         /* as pg_current_snapshot() writes it: "xmin:xmax:xip,…" */
    /* A transaction's work is in the snapshot if and only if it committed before `bound` and `xids` shows it. */
    Scn bound;
    uint64_t system_id;
    uint32_t timeline;
    Timestamp time;
    /* Logged tables, partitioned tables and materialized views, as catalog.h describes them. */
    const Table **tables;
    size_t table_count;
} SourceSnapshot;

static inline Position source_snapshot_position(const SourceSnapshot *snapshot, Scn scn)
{
    return (Position){snapshot->system_id, snapshot->timeline, scn};
}

/* Refuses a standby. Call source_snapshot_close() after a failure too. */
MUST_CHECK bool source_snapshot_take(const SnapshotRequest *request, SourceSnapshot *snapshot, Error *error);
/* Another connection that sees the same snapshot. The caller PQfinish()es it. */
MUST_CHECK bool source_snapshot_join(const SourceSnapshot *snapshot, const char *conninfo, PGconn **connection,
                                     Error *error);
void source_snapshot_close(SourceSnapshot *snapshot);
