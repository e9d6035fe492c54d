#include "apply/postgres/errors/holds.h"

#include "apply/postgres/errors/queue.h"
#include "common/pg/rows.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_ROWS = 250 * 1000 /* past this, whole tables are held */
};

/* The values of the maps. */
static char some_rows, every_row;

struct Holds {
    pthread_mutex_t mutex; /* guards the maps */
    atomic_bool any;
    Map tables; /* by oid */
    Map rows;   /* by a hash of the key */
    Scn through;
    const Snapshots *snapshots; /* while extending */
};

Holds *holds_new(void)
{
    Holds *holds = memory_zeroed(1, sizeof *holds);
    pthread_mutex_init(&holds->mutex, NULL);
    return holds;
}

void holds_free(Holds *holds)
{
    if (!holds)
        return;
    map_free(&holds->tables, NULL);
    map_free(&holds->rows, NULL);
    pthread_mutex_destroy(&holds->mutex);
    free(holds);
}

static void hold_row(Holds *holds, const Entry *entry)
{
    const Table *table = entry->table;
    if (map_get(&holds->tables, table->oid) == &every_row)
        return;
    const bool is_full = holds->rows.count >= MAX_ROWS;
    map_put(&holds->tables, table->oid, is_full && table->has_replica_key ? &every_row : &some_rows);
    if (is_full || !table->has_replica_key)
        return;
    if (entry->old_row)
        map_put(&holds->rows, row_key_hash(table, entry->old_row), &some_rows);
    if (entry->new_row)
        map_put(&holds->rows, row_key_hash(table, entry->new_row), &some_rows);
}

static bool hold_entry(void *context, const Entry *entry, Error *error)
{
    (void)error;
    Holds *holds = context;
    pthread_mutex_lock(&holds->mutex);
    if (entry_is_row(entry->kind) && !snapshots_cover(holds->snapshots, entry->transaction, entry->table->oid))
        hold_row(holds, entry);
    for (size_t at = 0; (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY) && at < entry->table_count;
         at++) {
        if (!snapshots_cover(holds->snapshots, entry->transaction, entry->tables[at]->oid))
            map_put(&holds->tables, entry->tables[at]->oid, &every_row);
    }
    holds->any = holds->tables.count > 0;
    pthread_mutex_unlock(&holds->mutex);
    return true;
}

bool holds_extend(Holds *holds, PGconn *target, const char *apply, const Snapshots *snapshots, Scn before, Error *error)
{
    PGresult *queued = pg_query(target,
                                "SELECT id, commit_scn FROM placer.error WHERE apply = $1 AND state = 'queued'"
                                " AND commit_scn > $2 AND commit_scn < $3 ORDER BY commit_scn",
                                PG_PARAMETERS(apply, scn_text(holds->through).text, scn_text(before).text), error);
    bool read = queued != NULL;
    holds->snapshots = snapshots;
    for (int row = 0; read && row < PQntuples(queued); row++) {
        holds->through = pg_scn(queued, row, 1);
        read = error_queue_read(target, apply, pg_text(queued, row, 0), hold_entry, holds, error);
    }
    PQclear(queued);
    return read;
}

static bool refuse(Error *error)
{
    return error_set(error, ERROR_FAILED, "Retry or delete the earlier transactions in the error queue first.",
                     "it has to wait for a queued transaction that changes the same rows");
}

static bool is_held(const Holds *holds, const Table *table, const Value *row)
{
    return row && table->has_replica_key && map_get(&holds->rows, row_key_hash(table, row));
}

bool holds_check_change(Holds *holds, const Change *change, Error *error)
{
    if (!holds->any)
        return true;
    pthread_mutex_lock(&holds->mutex);
    const void *extent = map_get(&holds->tables, change->table->oid);
    const bool held =
        extent == &every_row ||
        (extent && (is_held(holds, change->table, change->old_row) || is_held(holds, change->table, change->new_row)));
    pthread_mutex_unlock(&holds->mutex);
    return !held || refuse(error);
}

bool holds_check_table(Holds *holds, const Table *table, Error *error)
{
    pthread_mutex_lock(&holds->mutex);
    const bool held = map_get(&holds->tables, table->oid) != NULL;
    pthread_mutex_unlock(&holds->mutex);
    return !held || refuse(error);
}
