#include "apply/load/dump.h"

#include "apply/format/sql/script.h"
#include "apply/load/dump_owners.h"
#include "apply/load/dump_rows.h"
#include "apply/load/pg_dump.h"
#include "apply/load/source_facts.h"
#include "apply/load/statement.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/io/folder.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

/* One transaction, so that a script that was cut short loads nothing. */
static const char PREAMBLE[] = "BEGIN ISOLATION LEVEL READ COMMITTED;\n"
                               "SET LOCAL client_encoding = %L;\n"
                               "SET LOCAL standard_conforming_strings = on;\n"
                               "SET LOCAL search_path = '';\n"
                               "SET LOCAL DateStyle = ISO;\n"
                               "SET LOCAL IntervalStyle = postgres;\n"
                               "SET LOCAL lc_monetary = 'C';\n"
                               "SET LOCAL xmloption = content;\n"
                               "SET LOCAL client_min_messages = warning;\n"
                               "SET LOCAL check_function_bodies = off;\n";

static const char DEFAULT_SEQUENCES[] =
    "SELECT adrelid, refobjid FROM pg_attrdef a JOIN pg_depend d ON (classid, objid) = (a.tableoid, a.oid)"
    " WHERE refclassid = 'pg_class'::regclass";

typedef enum {
    PHASE_BEFORE_ROWS,
    PHASE_AFTER_ROWS,
    PHASE_GRANTS,
} Phase;

/* A dump is a first load with no target: the same code chooses its statements and transforms them. */
typedef struct {
    const DumpRequest *request;
    Inventory inventory;
    ApplySettings settings;
    Load load; /* borrows the inventory's snapshot and plans */
    ScriptItem *items;
    json_t *provided; /* the roles that the script has seen to */
    Buffer script;
    uint64_t rows;
} Dump;

static void pose_as_load(Dump *dump, Error *error)
{
    const Selection *selection = &dump->request->selection;
    Load *load = &dump->load;
    dump->settings = (ApplySettings){.rules = (RuleSet *)selection->rules, .database = selection->database};
    *load = (Load){
        .settings = &dump->settings,
        .first = selection->pattern_count == 0,
        .ddl_settings = {.apply = ""},
        .target = {.settings = &load->ddl_settings, .error = error},
        .snapshot = dump->inventory.snapshot,
        .tables = memory_zeroed(dump->inventory.count + 1, sizeof(LoadTable)),
        .table_count = dump->inventory.count,
    };
    for (size_t i = 0; i < load->table_count; i++) {
        TablePlan *plan = dump->inventory.plans[i];
        load->tables[i] = (LoadTable){
            .plan = plan, .name = carrier_name(&load->target, table_tree(plan->target)), .treatment = TREATMENT_CREATE};
        map_put(&load->tables_by_oid, plan->source->oid, &load->tables[i]);
    }
}

static bool read_archive(Dump *dump, Error *error)
{
    Load *load = &dump->load;
    Path program;
    Path folder = path_format("%s/placer-dump-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!pg_dump_find(dump->request->pg_dump, PQserverVersion(load->snapshot.connection), &program, error))
        return false;
    if (!mkdtemp(folder.text))
        return error_system(error, "could not create \"%s\"", folder.text);
    const bool read =
        pg_dump_schema(program.text, dump->request->source, &load->snapshot, json_object_get(load->facts, "unreadable"),
                       path_format("%s/schema", folder.text).text, &load->archive, error);
    return folder_remove(folder.text, read ? error : &(Error){0}) && read;
}

static bool read_schema(Dump *dump, Error *error)
{
    Load *load = &dump->load;
    if (!source_facts_read(load->snapshot.connection, &load->facts, error) ||
        (dump->request->with_schema && !read_archive(dump, error)))
        return false;
    /* Whoever runs the script chooses to run the code in it, as with pg_dump. */
    json_object_del(load->facts, "authored");
    dump->items = script_select(load);
    return true;
}

/* Grants come last, as a REVOKE could stop the load. A schema's are needed to give away what is in it. */
static Phase phase_of(const ScriptItem *item)
{
    if (dump_is_grant(item) && !(item->object && script_item_is(item->object, "SCHEMA")))
        return PHASE_GRANTS;
    return item->item->after_data || (item->object && item->object->item->after_data) ? PHASE_AFTER_ROWS
                                                                                      : PHASE_BEFORE_ROWS;
}

static void add_statements(Dump *dump, Phase phase)
{
    json_t *owners = statement_sequence_owners(&dump->load);
    for (ScriptItem *item = dump->items; item < dump->items + dump->load.archive.count; item++) {
        Statement statement;
        if (item->wanted && phase_of(item) == phase && statement_prepare(&dump->load, owners, item, &statement))
            dump_add_statement(&dump->script, &statement, json_object_get(dump->load.facts, "roles"), dump->provided);
    }
    json_decref(owners);
}

/* A transformation may move a table to a schema that the source does not have. */
static void add_new_schemas(Dump *dump)
{
    NameList made = {0};
    for (size_t i = 0; dump->request->with_schema && i < dump->inventory.count; i++) {
        const TablePlan *plan = dump->inventory.plans[i];
        if (text_equal(plan->target->schema, plan->source->schema) || name_list_has(&made, plan->target->schema))
            continue;
        name_list_add(&made, plan->target->schema);
        sql_format(&dump->script, "\nCREATE SCHEMA IF NOT EXISTS %I;\n", plan->target->schema);
    }
    name_list_free(&made);
}

/* pg_dump leaves an extension's tables to its script, which does not make one that its owner added. */
static void add_extension_checks(Dump *dump)
{
    Carrier *carrier = &dump->load.target;
    for (size_t i = 0; dump->request->with_schema && i < dump->load.table_count; i++) {
        const LoadTable *table = &dump->load.tables[i];
        const Table *source = table->plan->source;
        const char *extension = tree_text(table_tree(source), "member_of");
        if (!extension)
            continue;
        const char *message =
            carrier_sql(carrier, "table %s was added to an extension, whose script does not make it", table->name);
        const char *hint = carrier_sql(carrier,
                                       "Make the table before you run this script. Or run on the source: ALTER "
                                       "EXTENSION %I DROP TABLE %I.%I; and dump again.",
                                       extension, source->schema, source->name);
        sql_format(&dump->script, "\nDO %L;\n",
                   carrier_sql(carrier,
                               "BEGIN IF to_regclass(%L) IS NULL THEN RAISE USING MESSAGE = %L, HINT = %L; END IF; END",
                               table->name, message, hint));
        if (!tree_bool(table_tree(source), "of_extension"))
            log_warning("table %s belongs to extension \"%s\": the script fails unless that extension makes it",
                        table->name, extension);
    }
}

static bool add_rows(Dump *dump, Error *error)
{
    for (size_t i = 0; i < dump->inventory.count; i++) {
        const TablePlan *plan = dump->inventory.plans[i];
        if (plan->source->kind != 'r' || !plan->has_rows)
            continue;
        buffer_add_char(&dump->script, '\n');
        /* An extension fills its tables as it is created. */
        if (tree_bool(table_tree(plan->source), "of_extension") ||
            (dump->request->with_schema && tree_text(table_tree(plan->source), "member_of")))
            sql_format(&dump->script, "DELETE FROM ONLY %I.%I;\n", plan->target->schema, plan->target->name);
        if (!dump_add_rows(&dump->script, &dump->inventory.snapshot, plan, &dump->rows, error))
            return false;
        if (!dump->request->with_schema)
            sql_format(&dump->script,
                       "SELECT count(pg_temp.new_row(tableoid, ctid)) FROM ONLY %I.%I WHERE age(xmin) <= 0;\n",
                       plan->target->schema, plan->target->name);
    }
    return true;
}

/* Those that the script creates, or that a default of one of its tables draws from. */
static bool find_needed_sequences(Dump *dump, Map *needed, Error *error)
{
    Load *load = &dump->load;
    PGresult *defaults = pg_query(load->snapshot.connection, DEFAULT_SEQUENCES, PG_NO_PARAMETERS, error);
    if (!defaults)
        return false;
    for (int row = 0; row < PQntuples(defaults); row++) {
        if (map_get(&load->tables_by_oid, strtoul(PQgetvalue(defaults, row, 0), NULL, 10)))
            map_put(needed, strtoul(PQgetvalue(defaults, row, 1), NULL, 10), dump);
    }
    PQclear(defaults);
    for (const ScriptItem *item = dump->items; item < dump->items + load->archive.count; item++) {
        if (item->wanted && script_item_is(item, "SEQUENCE"))
            map_put(needed, item->item->oid, dump);
    }
    return true;
}

/* A load reads every sequence that no table owns, as its target has only those that it needs. A script may be run
 * anywhere. */
static bool forget_other_sequences(Dump *dump, Error *error)
{
    const Selection *selection = &dump->request->selection;
    json_t *sequences = json_object_get(dump->load.facts, "sequences");
    Map needed = {0};
    if (!find_needed_sequences(dump, &needed, error))
        return false;
    for (size_t at = json_array_size(sequences); at-- > 0;) {
        const json_t *sequence = json_array_get(sequences, at);
        const TableName name = {tree_text(sequence, "schema"), tree_text(sequence, "name")};
        if (!tree_text(sequence, "table") && !map_get(&needed, (uint64_t)tree_int(sequence, "oid")) &&
            (selection->pattern_count > 0 ||
             !rule_set_includes_sequence(selection->rules, selection->database, name, NULL)))
            json_array_remove(sequences, at);
    }
    map_free(&needed, NULL);
    return true;
}

static bool add_sequence_values(Dump *dump, Error *error)
{
    json_t *values = json_object();
    const bool read = forget_other_sequences(dump, error) && load_read_sequences(&dump->load, values, error);
    const char *key;
    const json_t *value;
    json_object_foreach(values, key, value) {
        const char *name = carrier_name(&dump->load.target, value);
        const bool is_called = tree_bool(value, "is_called");
        if (dump->request->with_schema)
            sql_format(&dump->script, "SELECT setval(to_regclass(%L), %L, %s)", name, tree_text(value, "last_value"),
                       is_called ? "true" : "false");
        else
            script_add_advance(&dump->script, name, tree_text(value, "last_value"), is_called);
        buffer_add_text(&dump->script, ";\n");
    }
    json_decref(values);
    return read;
}

static void add_refreshes(Dump *dump)
{
    for (const ScriptItem *item = dump->items; item < dump->items + dump->load.archive.count; item++) {
        if (script_item_is(item, "MATERIALIZED VIEW") && item->wanted && item->table &&
            tree_bool(table_tree(item->table->plan->source), "populated"))
            buffer_format(&dump->script, "\nREFRESH MATERIALIZED VIEW %s;\n", item->table->name);
    }
}

static int compare_oids(const void *left, const void *right)
{
    const uint32_t one = ((const LoadTable *)left)->plan->source->oid;
    const uint32_t other = ((const LoadTable *)right)->plan->source->oid;
    return (one > other) - (one < other);
}

/* After those that it reads. Where the script is run it may be missing, or the table that a target has in its place. */
static void add_refresh_if_there(Dump *dump, uint32_t oid, Map *done)
{
    const LoadTable *view = map_get(&dump->load.tables_by_oid, oid);
    if (!view || view->plan->source->kind != 'm' || map_put(done, oid, dump))
        return;
    const json_t *tree = table_tree(view->plan->source);
    const json_t *reads =
        json_object_get(json_object_get(json_object_get(tree, "catalog"), "views"), oid_key_text(oid).text);
    for (size_t i = 0; i < json_array_size(reads); i++)
        add_refresh_if_there(dump, (uint32_t)tree_int(json_object_get(json_array_get(reads, i), "table"), "oid"), done);
    if (tree_bool(tree, "populated"))
        sql_format(&dump->script, "\nDO %L;\n",
                   carrier_sql(&dump->load.target,
                               "BEGIN IF (SELECT relkind = 'm' FROM pg_class WHERE oid = to_regclass(%L)) THEN"
                               " REFRESH MATERIALIZED VIEW %s; END IF; END",
                               view->name, view->name));
}

/* With no archive to order them, the older come first: one may read another through a function. */
static void add_refreshes_without_schema(Dump *dump)
{
    LoadTable *views = arena_zeroed(&dump->load.target.arena, dump->load.table_count + 1, sizeof *views);
    size_t count = 0;
    for (size_t i = 0; i < dump->load.table_count; i++) {
        if (dump->load.tables[i].plan->source->kind == 'm')
            views[count++] = dump->load.tables[i];
    }
    qsort(views, count, sizeof *views, compare_oids);
    Map done = {0};
    for (size_t i = 0; i < count; i++)
        add_refresh_if_there(dump, views[i].plan->source->oid, &done);
    map_free(&done, NULL);
}

static bool write_script(Dump *dump, Error *error)
{
    const SourceSnapshot *snapshot = &dump->inventory.snapshot;
    buffer_format(&dump->script,
                  "-- placer dump as of SCN %s, %s\n-- system %" PRIu64 ", timeline %" PRIu32 ", snapshot %s\n",
                  scn_text(snapshot->bound).text, timestamp_text(snapshot->time).text, snapshot->system_id,
                  snapshot->timeline, snapshot->xids);
    script_add_start(&dump->script);
    sql_format(&dump->script, PREAMBLE, PQparameterStatus(snapshot->connection, "client_encoding"));
    script_add_routines(&dump->script);
    script_add_hold(&dump->script);
    /* Into tables that exist, rows go in any order and fire nothing. */
    if (!dump->request->with_schema)
        buffer_add_text(&dump->script, "SET LOCAL session_replication_role = replica;\n");
    else
        dump_add_owner_routines(&dump->script);
    add_new_schemas(dump);
    add_statements(dump, PHASE_BEFORE_ROWS);
    if (dump->load.target.failed)
        return false;
    add_extension_checks(dump);
    if (dump->request->with_rows && !(add_rows(dump, error) && add_sequence_values(dump, error)))
        return false;
    add_statements(dump, PHASE_AFTER_ROWS);
    add_statements(dump, PHASE_GRANTS);
    if (!dump->request->with_schema)
        add_refreshes_without_schema(dump);
    else if (dump->request->with_rows)
        add_refreshes(dump);
    buffer_add_char(&dump->script, '\n');
    script_add_release(&dump->script);
    script_add_end(&dump->script);
    buffer_add_text(&dump->script, "COMMIT;\n");
    return dump_flush(&dump->script, error);
}

bool dump_write(const DumpRequest *request, Error *error)
{
    Dump dump = {.request = request, .provided = json_object()};
    const SnapshotRequest snapshot = {
        .conninfo = request->source, .with_unlogged = true, .extension_tables = EXTENSION_TABLES_ALL};
    bool written = inventory_take(snapshot, &request->selection, &dump.inventory, error);
    if (written) {
        rule_set_warn_unmatched(request->selection.rules, NULL);
        pose_as_load(&dump, error);
        written = read_schema(&dump, error) && write_script(&dump, error);
    }
    if (written)
        log_info("dumped %zu tables and %" PRIu64 " rows as of %s", dump.inventory.count, dump.rows,
                 scn_text(dump.inventory.snapshot.bound).text);
    dump.load.snapshot = (SourceSnapshot){0};
    dump.load.table_count = 0;
    load_close(&dump.load);
    inventory_close(&dump.inventory);
    json_decref(dump.provided);
    buffer_free(&dump.script);
    return written;
}
