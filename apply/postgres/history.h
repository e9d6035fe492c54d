/* mode = history: each source table has a table of the same name on the target, with a row for each change:
 *
 *   op text, commit_scn pg_lsn, seq bigint, scn pg_lsn, xid bigint, commit_time timestamptz, old jsonb, new jsonb
 *
 * Its layout never changes, so DDL needs no carrying, and apply makes the table at the first change if it is missing.
 * old and new hold each value as text or null, as `--format json` does. A first load's rows have op = 'load'. */
#pragma once

#include "common/base/buffer.h"
#include "common/pg/connection.h"
#include "common/queue/table.h"

#define HISTORY_COLUMNS "op, commit_scn, seq, scn, xid, commit_time, old, new"

/* Makes the table and its schema where they are missing. table has the target's names. */
MUST_CHECK bool history_create_table(PGconn *target, const Table *table, Error *error);
/* A query for the source that gives HISTORY_COLUMNS for the rows of `rows`, a query whose columns are the table's in
 * order. */
void history_add_load_query(Buffer *sql, const Table *table, const char *rows, Scn scn, Timestamp time);
