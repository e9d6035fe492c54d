#include "apply/postgres/writers/sharing.h"

#include "apply/postgres/writers/definitions.h"
#include "apply/postgres/writers/stop.h"
#include "common/pg/rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the target refused while the added columns were still empty: NOT NULL, and then the identity that needs it. */
static const char REFUSED_FOR_NULLS[] =
    "SELECT remedy, object FROM placer.not_carried WHERE apply = $1 AND noted_at = now() AND remedy IS NOT NULL"
    " AND (part LIKE 'NOT NULL %' OR part = '' AND object LIKE 'sequence %') ORDER BY part DESC";

static void rewrite_free(void *value)
{
    Rewrite *rewrite = value;
    if (!rewrite)
        return;
    table_release(rewrite->table);
    arena_free(&rewrite->arena);
    free(rewrite);
}

void sharing_forget(Sharing *sharing)
{
    map_free(&sharing->rewrites, rewrite_free);
    map_free(&sharing->refilled, NULL);
    sharing->has_emptied = false;
}

void sharing_close(Sharing *sharing)
{
    sharing_forget(sharing);
    loop_close(&sharing->loop);
    free(sharing->tables);
    json_decref(sharing->detail);
}

static Stop stop_at_rewrite(const Rewrite *rewrite)
{
    return (Stop){table_tree(rewrite->table),
                  "was rewritten",
                  rewrite->other,
                  rewrite->has_new_keys ? "Its new rows cannot all be matched with the target's. If their keys have "
                                          "changed, delete this source's rows from it on the target first. "
                                        : "Its new rows cannot all be matched with the target's. ",
                  "leaves those as they are; \"placer compare --converge --keep-extra\" then adds what is missing",
                  rewrite->in_loop};
}

bool sharing_refuse_rewrite(Sharing *sharing, const Rewrite *rewrite, Error *error)
{
    return rewrite->is_accepted || stop_unless_accepted(sharing, stop_at_rewrite(rewrite), error);
}

/* A row that is on its way to the source gets its own value for an added column there, which nothing brings back. */
static void end_rewrite(Sharing *sharing, Carrier *carrier, const Rewrite *rewrite)
{
    if (!rewrite->has_added)
        return;
    const char *name = carrier_value(carrier, "SELECT relation FROM placer.writer WHERE (apply, source_oid) = ($1, $2)",
                                     PG_PARAMETERS(sharing->ddl.apply, pg_number(rewrite->table->oid).text));
    const char *count =
        name && rewrite->in_loop
            ? carrier_value(carrier, carrier_sql(carrier, "SELECT count(*) FROM ONLY %s", name), PG_NO_PARAMETERS)
            : NULL;
    if (count && strtoull(count, NULL, 10) > rewrite->rows)
        carrier->failed = !sharing_refuse_rewrite(sharing, rewrite, carrier->error);
}

bool sharing_finish(Sharing *sharing, PGconn *target, Error *error)
{
    if (sharing->rewrites.count == 0 && sharing->refilled.count == 0 && !sharing->has_emptied)
        return true;
    Carrier carrier = {.connection = target, .settings = &sharing->ddl, .error = error};
    /* Like those of a load, the echoes of these rows must not outweigh what the source has got from here meanwhile. */
    if (sharing->has_emptied)
        carrier_run(&carrier, "DELETE FROM placer.origin_time WHERE xid = pg_current_xact_id()::xid::text::int8");
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&sharing->rewrites, &at));)
        end_rewrite(sharing, &carrier, slot->value);
    const Rows refused = carrier_query(&carrier, REFUSED_FOR_NULLS, PG_PARAMETERS(sharing->ddl.apply));
    for (size_t row = 0; row < refused.count; row++) {
        if (carrier_try(&carrier, rows_cell(&refused, row, 0)))
            carrier_query(&carrier, "DELETE FROM placer.not_carried WHERE (apply, object) = ($1, $2)",
                          PG_PARAMETERS(sharing->ddl.apply, rows_cell(&refused, row, 1)));
    }
    sharing_forget(sharing);
    return carrier_free(&carrier);
}

static bool has_resolver(const ApplySettings *settings, const Table *table)
{
    return actions_find(&settings->conflicts, settings->database, table, OPERATION_INSERT) ||
           actions_find(&settings->conflicts, settings->database, table, OPERATION_UPDATE);
}

/* These two return whether the table is still to be emptied. */
static bool narrow_rewrite(Sharing *sharing, Carrier *carrier, const Table *table, const Writers *writers)
{
    const bool is_accepted = stop_is_accepted(sharing, carrier);
    if (is_accepted && !writers->other)
        return true;
    if (writers->own_rows && !writers->in_loop) {
        delete_own_rows(carrier, table_tree(table), writers->own_rows);
        return false;
    }
    Rewrite *rewrite = memory_zeroed(1, sizeof *rewrite);
    rewrite->table = table_retain(table);
    rewrite->other = arena_string(&rewrite->arena, writers->other ? writers->other : IN_LOOP);
    rewrite->in_loop = writers->in_loop;
    rewrite->is_contested = writers->in_loop || has_resolver(sharing->settings, table);
    rewrite->is_accepted = is_accepted;
    map_put(&sharing->rewrites, table->oid, rewrite);
    if (!table->has_replica_key && !carrier->failed)
        carrier->failed = !sharing_refuse_rewrite(sharing, rewrite, carrier->error);
    return false;
}

static bool narrow_truncate(Sharing *sharing, Carrier *carrier, const Table *table, const Writers *writers)
{
    const Stop stop = {table_tree(table),
                       "was truncated",
                       writers->other ? writers->other : IN_LOOP,
                       "Delete this source's rows from it on the target, if they should go. Then ",
                       "leaves the table as it is",
                       !writers->other};
    if ((writers->in_loop || !writers->own_rows) && !stop_carrier(sharing, carrier, stop))
        return false;
    if (writers->own_rows)
        delete_own_rows(carrier, table_tree(table), writers->own_rows);
    return !writers->other;
}

static bool has_rows(Carrier *carrier, const Table *table)
{
    const char *name = carrier_name(carrier, table_tree(table));
    if (!carrier_value(carrier, "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relkind IN ('r', 'p')",
                       PG_PARAMETERS(name)))
        return false;
    carrier_check_table(carrier, table, CODE_FOR_ALTERING);
    carrier_run(carrier, carrier_sql(carrier, "LOCK %s IN EXCLUSIVE MODE", name));
    return carrier_value(carrier, carrier_sql(carrier, "SELECT 1 FROM %s LIMIT 1", name), PG_NO_PARAMETERS);
}

static bool may_empty(Sharing *sharing, Carrier *carrier, const Entry *entry, const Table *table, const char *emptied)
{
    const ApplySettings *settings = sharing->settings;
    Rewrite *earlier = map_remove(&sharing->rewrites, table->oid);
    if (earlier)
        end_rewrite(sharing, carrier, earlier);
    rewrite_free(earlier);
    if (table->kind == 'p' || (entry->kind == ENTRY_TRUNCATE &&
                               actions_find(&settings->handlers, settings->database, table, OPERATION_TRUNCATE)))
        return true;
    /* Nobody writes a materialized view, so nothing of it is on its way to the source. */
    Loop *loop = table->kind == 'm' ? NULL : &sharing->loop;
    const Writers writers =
        writers_find(carrier, (WritersQuestion){table_tree(table), emptied, loop, entry->transaction->commit_time});
    if (!(writers.other || writers.in_loop) || !has_rows(carrier, table))
        return true;
    const bool empties = entry->kind == ENTRY_TRUNCATE ? narrow_truncate(sharing, carrier, table, &writers)
                                                       : narrow_rewrite(sharing, carrier, table, &writers);
    sharing->has_emptied |= empties;
    return empties;
}

static void narrow_tables(Sharing *sharing, Carrier *carrier, const Entry *entry)
{
    Buffer oids = {0};
    buffer_add_text(&oids, "{0");
    for (size_t at = 0; at < entry->table_count; at++)
        buffer_format(&oids, ",%" PRIu32, entry->tables[at]->oid);
    buffer_add_char(&oids, '}');
    const char *emptied = carrier_keep(carrier, &oids);
    sharing->tables = memory_grow(sharing->tables, &sharing->capacity, entry->table_count + 1, sizeof(const Table *));
    sharing->entry.tables = sharing->tables;
    sharing->entry.table_count = 0;
    for (size_t at = 0; at < entry->table_count && !carrier->failed; at++) {
        if (may_empty(sharing, carrier, entry, entry->tables[at], emptied))
            sharing->tables[sharing->entry.table_count++] = entry->tables[at];
    }
}

const Entry *sharing_begin_entry(Sharing *sharing, PGconn *target, const Entry *entry, Error *error)
{
    if (sharing->settings->history)
        return entry;
    Carrier carrier = {.connection = target, .settings = &sharing->ddl, .error = error};
    sharing->commit_scn = entry->transaction->commit_scn;
    sharing->entry = *entry;
    if (entry->kind == ENTRY_DDL) {
        json_decref(sharing->detail);
        sharing->entry.detail = sharing->detail = definitions_narrow(sharing, &carrier, entry);
    } else {
        narrow_tables(sharing, &carrier, entry);
    }
    return carrier_free(&carrier) ? &sharing->entry : NULL;
}

bool sharing_end_entry(Sharing *sharing, PGconn *target, const Entry *entry, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &sharing->ddl, .error = error};
    if (entry->kind == ENTRY_DDL && !sharing->settings->history)
        definitions_note(sharing, &carrier, entry);
    return carrier_free(&carrier);
}
