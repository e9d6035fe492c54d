/* What each first load already holds, and so which transactions apply must skip. Tables go by the source's oid, which
 * survives a rename. Oid 0 is the apply's first snapshot: it stands for every table without one of its own. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/home/consumer.h"
#include "common/pg/connection.h"
#include "common/queue/entry.h"

/* The bound of a table that still waits for its load, so that all its changes are skipped. */
#define SNAPSHOT_AWAITED SCN_MAX

/* A transaction is in the load if it committed before `bound` and `xids` shows it. xids is pg_current_snapshot()'s
 * text, or NULL to go by the bound alone. table is the source's name, for people; NULL with oid 0. It replaces the
 * table's earlier snapshot. A worker reads these when it starts: see books_hold(). */
MUST_CHECK bool snapshots_record(PGconn *target, const char *apply, uint32_t table_oid, const TableName *table,
                                 const char *xids, Position bound, Error *error);
/* The same for a table that `compare --converge` has made equal to a snapshot. That covers its rows and not its DDL. */
MUST_CHECK bool snapshots_record_rows(PGconn *target, const char *apply, uint32_t table_oid, const TableName *table,
                                      const char *xids, Position bound, Error *error);
MUST_CHECK bool snapshots_forget(PGconn *target, const char *apply, uint32_t table_oid, Error *error);
/* Fails if a load that apply has yet to pass holds commits that a failover took back. The new timeline uses their xids
 * and SCNs again, so its transactions would be skipped. */
MUST_CHECK bool snapshots_check_not_stranded(PGconn *target, const ApplySettings *settings, Error *error);

typedef struct Snapshots Snapshots;

MUST_CHECK bool snapshots_load(PGconn *target, const char *apply, Snapshots **snapshots, Error *error);
/* For a consumer that keeps them elsewhere. Add them in the order of their bounds. */
Snapshots *snapshots_new(void);
void snapshots_add(Snapshots *snapshots, uint32_t table_oid, const char *xids, Scn bound);
void snapshots_free(Snapshots *snapshots); /* accepts NULL */

/* For a map's key. */
uint64_t table_name_hash(TableName name);
/* The table that was last loaded under that name of the source's; 0 if none was. */
uint32_t snapshots_find_name(const Snapshots *snapshots, TableName name);
/* Whether the table still waits for its load. */
bool snapshots_await(const Snapshots *snapshots, uint32_t table_oid);
/* For rows, truncates and ENTRY_EMPTY. */
bool snapshots_cover(const Snapshots *snapshots, const Transaction *transaction, uint32_t table_oid);
bool snapshots_cover_ddl(const Snapshots *snapshots, const Transaction *transaction, uint32_t table_oid);
/* The highest bound. Until apply has passed it, the tables need not show one moment of the source. */
Scn snapshots_last_bound(const Snapshots *snapshots);
