#include "apply/load/load.h"

#include "apply/ddl/sequence_values.h"
#include "apply/load/catalog.h"
#include "apply/load/source_facts.h"
#include "apply/postgres/books/books.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/rules/reshape.h"

#include <inttypes.h>
#include <stdlib.h>

/* The last commit of a load is synchronous, and makes all before it durable. A server that notices a killed load
 * stops building its index, which the next run would collide with. */
static const char LOAD_SETTINGS[] =
    "SET synchronous_commit = off; SET check_function_bodies = off;"
    "SELECT set_config('client_connection_check_interval', '200ms', false) WHERE version() ILIKE '%linux%';"
    "SELECT set_config(name, '256MB', false) FROM pg_settings"
    " WHERE name = 'maintenance_work_mem' AND source = 'default'";

bool load_connect(const ApplySettings *settings, PGconn **target, Error *error)
{
    return target_connect(settings, target, error) && pg_run(*target, LOAD_SETTINGS, PG_NO_PARAMETERS, error);
}

bool load_open(Load *load, const LoadRequest *request, Error *error)
{
    const ApplySettings *settings = request->settings;
    *load = (Load){
        .request = request,
        .settings = settings,
        .ddl_settings = {.apply = settings->id.text, .trusted_roles = settings->trusted_roles},
        .target = {.settings = &load->ddl_settings, .error = error},
    };
    return load_connect(settings, &load->target.connection, error);
}

void load_close(Load *load)
{
    for (size_t index = 0; index < load->table_count; index++)
        table_plan_free(load->tables[index].plan);
    free(load->tables);
    map_free(&load->tables_by_oid, NULL);
    catalog_free_tables(load->target_tables, load->target_table_count);
    map_free(&load->target_tables_by_name, NULL);
    map_free(&load->old_copies, NULL);
    pending_close(&load->pending);
    snapshots_free(load->snapshots);
    target_rules_free(&load->earlier);
    json_decref(load->facts);
    json_decref(load->journal);
    archive_free(&load->archive);
    source_snapshot_close(&load->snapshot);
    PQfinish(load->target.connection);
    arena_free(&load->target.arena);
}

bool load_read_pending(Load *load, Scn after, Error *error)
{
    const ApplySettings *settings = load->settings;
    PGconn *target = load->target.connection;
    if (!target_rules_read(target, settings, &load->earlier, error) ||
        !snapshots_load(target, settings->id.text, &load->snapshots, error))
        return false;
    load->pending = (Pending){
        .home = settings->home,
        .database = settings->database,
        .rules = settings->rules,
        .earlier = load->earlier.current ? load->earlier.current : settings->rules,
        .snapshots = load->snapshots,
        .keeps_changes = settings->history,
    };
    return pending_read(&load->pending, after, error);
}

static bool is_included(void *context, const Table *table)
{
    const ApplySettings *settings = ((const Load *)context)->settings;
    if (rule_set_includes_table(settings->rules, settings->database, table))
        return true;
    const TableName read = rule_set_excluded_read(settings->rules, settings->database, table);
    if (read.name &&
        rule_set_includes_name(settings->rules, settings->database, (TableName){table->schema, table->name}))
        log_warning("materialized view \"%s.%s\" is left out, like \"%s.%s\" that it reads, unless an include names it",
                    table->schema, table->name, read.schema, read.name);
    return false;
}

static uint64_t name_key(const Table *table)
{
    return table_name_hash((TableName){table->schema, table->name});
}

static bool plan_tables(Load *load, Error *error)
{
    load->tables = memory_zeroed(load->snapshot.table_count + 1, sizeof *load->tables);
    Map by_name = {0};
    bool planned = true;
    for (size_t index = 0; planned && index < load->snapshot.table_count; index++) {
        LoadTable *table = &load->tables[load->table_count++];
        planned = table_plan_new(load->settings->rules, load->settings->database, load->snapshot.tables[index],
                                 &table->plan, error) &&
                  table_plan_check_identity(table->plan, error);
        if (!planned)
            break;
        table->name = carrier_name(&load->target, table_tree(table->plan->target));
        map_put(&load->tables_by_oid, table->plan->source->oid, table);
        LoadTable *twin = map_put(&by_name, name_key(table->plan->target), table);
        if (twin)
            twin->shared = table->shared = true;
    }
    map_free(&by_name, NULL);
    return planned;
}

static bool measure_tables(Load *load, Error *error)
{
    Buffer oids = {0};
    for (size_t index = 0; index < load->table_count; index++)
        buffer_format(&oids, "%s%" PRIu32, index ? "," : "", load->tables[index].plan->source->oid);
    PGresult *result = pg_query(load->snapshot.connection,
                                "SELECT pg_relation_size(oid::oid) / current_setting('block_size')::int"
                                " FROM string_to_table($1, ',') oid",
                                PG_PARAMETERS(buffer_text(&oids)), error);
    for (int row = 0; row < PQntuples(result); row++)
        load->tables[row].pages = (uint32_t)pg_int(result, row, 0);
    const bool measured = result != NULL;
    PQclear(result);
    buffer_free(&oids);
    return measured;
}

bool load_take_snapshot(Load *load, Error *error)
{
    const ApplySettings *settings = load->settings;
    if (!settings->source)
        return error_set(error, ERROR_CONFIG, "Set `source` to a connection string, or use --no-copy with --at.",
                         "section [apply %s] has no source to read", settings->name);
    const SnapshotRequest request = {
        .conninfo = settings->source,
        .database = settings->database,
        .home = settings->home,
        .filter = is_included,
        .filter_context = load,
        .rules = settings->rules,
        .with_unlogged = true,
        .extension_tables = settings->history ? EXTENSION_TABLES_ALL : EXTENSION_TABLES_DUMPED,
    };
    if (!source_snapshot_take(&request, &load->snapshot, error) || !plan_tables(load, error) ||
        !measure_tables(load, error))
        return false;
    rule_set_warn_unmatched(settings->rules, NULL);
    return source_facts_read(load->snapshot.connection, &load->facts, error);
}

bool load_survey_target(Load *load, Error *error)
{
    catalog_free_tables(load->target_tables, load->target_table_count);
    if (!catalog_list_tables(load->target.connection, EXTENSION_TABLES_DUMPED, &load->target_tables,
                             &load->target_table_count, error))
        return error_prefix(error, "could not list the target's tables");
    map_clear(&load->target_tables_by_name);
    for (size_t index = 0; index < load->target_table_count; index++)
        map_put(&load->target_tables_by_name, name_key(load->target_tables[index]), (void *)load->target_tables[index]);
    for (size_t index = 0; index < load->table_count; index++)
        load->tables[index].existing =
            map_get(&load->target_tables_by_name, name_key(load->tables[index].plan->target));
    return true;
}

const Table *load_find_on_target(const Load *load, TableName name)
{
    return map_get(&load->target_tables_by_name, table_name_hash(name));
}

bool load_record_snapshot(const Load *load, const LoadTable *table, PGconn *target, Error *error)
{
    const Table *source = table->plan->source;
    const TableName name = {source->schema, source->name};
    const char *apply = load->settings->id.text;
    /* A history that is under way keeps every change, so only a gap is passed over. */
    if (load->settings->history && table->pending && table->pending->copy.name)
        return !table->pending->gap ||
               snapshots_record(target, apply, source->oid, &name, NULL,
                                source_snapshot_position(&load->snapshot, table->pending->gap + 1), error);
    return snapshots_record(target, apply, source->oid, &name, load->snapshot.xids,
                            source_snapshot_position(&load->snapshot, load->snapshot.bound), error);
}

/* The source logs a sequence some values ahead, and then hands those out in silence. */
static void read_sequence(Load *load, Carrier *source, const json_t *sequence, const char *scn, json_t *values)
{
    const TableName name = tree_table_name(sequence);
    const TableName owner = {name.schema, tree_text(sequence, "table")};
    const RuleSet *rules = load->settings->rules;
    const char *database = load->settings->database;
    /* A sequence of its own may have come with a default that needs it, although no rule names it. */
    if (owner.name ? !map_get(&load->tables_by_oid, (uint64_t)tree_int(sequence, "table_oid"))
                   : !tree_bool(sequence, "readable") && !rule_set_includes_sequence(rules, database, name, NULL))
        return;
    const Rows rows =
        carrier_query(source,
                      carrier_sql(source,
                                  "SELECT least(greatest(last_value + CASE WHEN is_called THEN log_cnt ELSE 0 END"
                                  " * seqincrement::numeric, seqmin), seqmax), is_called FROM %s s, pg_sequence"
                                  " WHERE seqrelid = s.tableoid",
                                  carrier_name(source, sequence)),
                      PG_NO_PARAMETERS);
    if (rows.count == 0)
        return;
    json_t *value = json_object();
    tree_set_table_name(value, rule_set_target_sequence(rules, database, name, owner.name ? &owner : NULL));
    tree_set_text(value, "last_value", rows_cell(&rows, 0, 0));
    tree_set_bool(value, "is_called", text_equal(rows_cell(&rows, 0, 1), "t"));
    tree_set_text(value, "scn", scn);
    tree_set_bool(value, "restarts", load->request && load->request->reload && load->first);
    tree_set(values, carrier_name(source, sequence), value);
}

bool load_read_sequences(Load *load, json_t *values, Error *error)
{
    Carrier source = {.connection = load->snapshot.connection, .error = error};
    size_t index;
    const json_t *sequence;
    const char *scn =
        carrier_value(&source, "SELECT pg_current_wal_insert_lsn() WHERE NOT pg_is_in_recovery()", PG_NO_PARAMETERS);
    json_array_foreach(json_object_get(load->facts, "sequences"), index, sequence) {
        read_sequence(load, &source, sequence, scn, values);
    }
    const bool read = carrier_free(&source);
    if (!read && error->kind != ERROR_TRANSIENT)
        error_hint(error, "Grant the source role SELECT on every sequence that the rules include.");
    return read;
}

bool load_sequences(Load *load, Error *error)
{
    json_t *values = json_object();
    const bool read = load_read_sequences(load, values, error);
    if (read)
        sequences_follow(&load->target, values);
    json_decref(values);
    return (read && !load->target.failed) || error_prefix(error, "could not copy the sequences");
}
