#include "apply/ddl/applier.h"

#include "apply/ddl/migration.h"
#include "apply/ddl/sequence_values.h"
#include "common/pg/rows.h"

#include <stdlib.h>

/* The caller's session is tuned for finding single rows. Validating a key needs every plan.
 * JIT stays off: compiling the query of code_check.c takes minutes. */
static const char PREPARE_SESSION[] =
    "SELECT string_agg(format('SET LOCAL %s = %L;', name, setting), ''), count(set_config(name, reset_val, true)),"
    "   set_config('check_function_bodies', 'off', true)"
    " FROM (SELECT * FROM pg_settings WHERE source = 'session' AND category LIKE 'Query Tuning%'"
    "   AND name <> 'jit' OFFSET 0) tuned";

struct DdlApplier {
    DdlSettings settings;
    json_t *sequences; /* the last value of each, by the source's oid */
    Backlog backlog;
    bool rows_have_followed; /* a DDL entry came after the tables were emptied, and so their rows have too */
};

typedef void Work(DdlApplier *applier, Carrier *carrier, const Entry *entry);

DdlApplier *ddl_applier_new(const DdlSettings *settings)
{
    DdlApplier *applier = memory_zeroed(1, sizeof *applier);
    *applier = (DdlApplier){.settings = *settings, .sequences = json_object()};
    return applier;
}

void ddl_applier_free(DdlApplier *applier)
{
    if (!applier)
        return;
    json_decref(applier->sequences);
    backlog_free(&applier->backlog);
    free(applier);
}

static bool run(DdlApplier *applier, PGconn *target, Work *work, const Entry *entry, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &applier->settings, .error = error};
    const char *path = carrier_value(&carrier, "SHOW search_path", PG_NO_PARAMETERS);
    carrier_run(&carrier, "SET search_path = pg_catalog, pg_temp");
    const char *restore_session = carrier_value(&carrier, PREPARE_SESSION, PG_NO_PARAMETERS);
    work(applier, &carrier, entry);
    if (restore_session)
        carrier_run(&carrier, restore_session);
    carrier_query(&carrier, "SELECT set_config('search_path', $1, false)", PG_PARAMETERS(path));
    return carrier_free(&carrier);
}

static void set_sequences(DdlApplier *applier, Carrier *carrier)
{
    sequences_follow(carrier, applier->sequences);
    json_object_clear(applier->sequences);
}

/* A rewrite is: ENTRY_EMPTY, ENTRY_DDL, rows. What waited for the rows runs before any later DDL can rename things. */
static void end_rewrite(DdlApplier *applier, Carrier *carrier)
{
    map_clear(&applier->backlog.emptied);
    backlog_run(&applier->backlog, carrier);
    applier->rows_have_followed = false;
}

static void empty_tables(DdlApplier *applier, Carrier *carrier, const Entry *entry)
{
    if (applier->rows_have_followed)
        end_rewrite(applier, carrier);
    for (size_t index = 0; index < entry->table_count; index++) {
        const Table *table = entry->tables[index];
        const char *name = carrier_name(carrier, table_tree(table));
        if (applier->settings.is_loaded(applier->settings.context, entry->transaction, table->oid))
            continue;
        if (table->kind != 'p' && carrier_value(carrier, "SELECT to_regclass($1)", PG_PARAMETERS(name))) {
            carrier_empty_table(carrier, name);
            oid_set_add(&applier->backlog.emptied, table->oid);
        }
    }
}

static void migrate(DdlApplier *applier, Carrier *carrier, const Entry *entry)
{
    set_sequences(applier, carrier);
    if (applier->rows_have_followed)
        end_rewrite(applier, carrier);
    migration_run(carrier, &applier->backlog, entry);
    applier->rows_have_followed = applier->backlog.emptied.count > 0;
}

bool ddl_apply(DdlApplier *applier, PGconn *target, const Entry *entry, Error *error)
{
    if (applier->settings.history)
        return true;
    if (entry->kind == ENTRY_SEQUENCE) {
        json_t *value = json_copy(entry->detail);
        tree_set_scn(value, "scn", entry->scn);
        tree_set(applier->sequences, pg_number((uint64_t)tree_int(value, "oid")).text, value);
        return true;
    }
    return run(applier, target, entry->kind == ENTRY_EMPTY ? empty_tables : migrate, entry, error);
}

bool ddl_has_work(const DdlApplier *applier)
{
    return json_object_size(applier->sequences) > 0 || backlog_has_work(&applier->backlog);
}

static void clear_backlog(DdlApplier *applier, Carrier *carrier, const Entry *entry)
{
    (void)entry;
    end_rewrite(applier, carrier);
    backlog_note_unexplained(&applier->backlog, carrier);
}

bool ddl_finish(DdlApplier *applier, PGconn *target, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &applier->settings, .error = error};
    set_sequences(applier, &carrier);
    const bool finished = carrier_free(&carrier) &&
                          (!backlog_has_work(&applier->backlog) || run(applier, target, clear_backlog, NULL, error));
    ddl_forget(applier);
    return finished;
}

void ddl_forget(DdlApplier *applier)
{
    json_object_clear(applier->sequences);
    backlog_free(&applier->backlog);
    applier->rows_have_followed = false;
}

static void retry_postponed(DdlApplier *applier, Carrier *carrier, const Entry *entry)
{
    (void)applier;
    (void)entry;
    notes_retry_postponed(carrier);
}

bool ddl_retry_postponed(DdlApplier *applier, PGconn *target, Error *error)
{
    return run(applier, target, retry_postponed, NULL, error);
}
