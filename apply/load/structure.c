#include "apply/load/structure.h"

#include "apply/load/journal.h"
#include "apply/postgres/history.h"
#include "common/base/log.h"

typedef enum {
    PHASE_BEFORE_ROWS,
    PHASE_INDEXES,
    PHASE_LAST,
} Phase;

static Phase phase_of(const ScriptItem *item)
{
    if (!item->item->after_data && !(item->object && phase_of(item->object) != PHASE_BEFORE_ROWS))
        return PHASE_BEFORE_ROWS;
    const bool is_index = script_item_is(item, "INDEX") || script_item_is(item, "CONSTRAINT");
    return is_index && item->table && item->table->plan->source->kind == 'r' ? PHASE_INDEXES : PHASE_LAST;
}

/* Comments and grants are only for what the load made: a namesake on the target is not the source's to give away. */
static bool is_due(const Load *load, const ScriptItem *script, size_t index, Phase phase)
{
    const ScriptItem *item = &script[index];
    return item->wanted && phase_of(item) == phase && !journal_has(load, JOURNAL_STATEMENT, (uint32_t)index) &&
           !(item->object && item->object->was_there);
}

static void run_in_order(Load *load, ScriptItem *script, Phase phase)
{
    json_t *owners = statement_sequence_owners(load);
    for (size_t index = 0; index < load->archive.count && !load->target.failed; index++) {
        Statement statement;
        if (is_due(load, script, index, phase) && statement_prepare(load, owners, &script[index], &statement))
            statement_run(&load->target, &statement);
        log_progress("schema: %zu of %zu statements", index + 1, load->archive.count);
    }
    log_progress_end();
    json_decref(owners);
}

/* A transformation may move a table to a schema that the source does not have. */
static void prepare_place(Carrier *target, const LoadTable *table)
{
    const char *schema = table->plan->target->schema;
    if (!text_equal(schema, table->plan->source->schema) &&
        !carrier_value(target, "SELECT 1 FROM pg_namespace WHERE nspname = $1", PG_PARAMETERS(schema)))
        carrier_run(target, carrier_sql(target, "CREATE SCHEMA %I", schema));
    if (table->treatment != TREATMENT_REPLACE)
        return;
    log_info("making table %s again, because its columns differ from the source's", table->name);
    carrier_run(target, carrier_sql(target, "DROP %s IF EXISTS %s CASCADE",
                                    table->existing->kind == 'm' ? "MATERIALIZED VIEW" : "TABLE", table->name));
}

static bool make_history_tables(const Load *load, Error *error)
{
    for (size_t index = 0; index < load->table_count; index++) {
        const LoadTable *table = &load->tables[index];
        if (table_is_made(table) && table->plan->source->kind != 'p' &&
            !history_create_table(load->target.connection, table->plan->target, error))
            return false;
    }
    return true;
}

bool structure_before_rows(Load *load, ScriptItem *script, Error *error)
{
    if (load->settings->history)
        return make_history_tables(load, error);
    const char *role;
    const json_t *is_superuser;
    json_object_foreach(json_object_get(load->facts, "roles"), role, is_superuser) {
        role_provide(&load->target, role);
    }
    for (size_t index = 0; index < load->table_count; index++) {
        if (table_is_made(&load->tables[index]))
            prepare_place(&load->target, &load->tables[index]);
    }
    run_in_order(load, script, PHASE_BEFORE_ROWS);
    return !load->target.failed;
}

Indexes structure_list_indexes(Load *load, ScriptItem *script)
{
    Statement *statements = arena_zeroed(&load->target.arena, load->archive.count + 1, sizeof *statements);
    size_t count = 0;
    json_t *owners = statement_sequence_owners(load);
    for (size_t index = 0; index < load->archive.count; index++) {
        if (is_due(load, script, index, PHASE_INDEXES))
            count += statement_prepare(load, owners, &script[index], &statements[count]);
    }
    json_decref(owners);
    return indexes_from(load, statements, count);
}

/* In the archive's order, since one may read another. */
static void refresh_views(Load *load, const ScriptItem *script)
{
    Carrier *target = &load->target;
    for (const ScriptItem *item = script; item < script + load->archive.count; item++) {
        const LoadTable *view = item->table;
        if (!script_item_is(item, "MATERIALIZED VIEW") || !view || view->treatment == TREATMENT_NONE ||
            !tree_bool(table_tree(view->plan->source), "populated"))
            continue;
        const char *sql = carrier_sql(target, "REFRESH MATERIALIZED VIEW %s", view->name);
        const char *label = carrier_sql(target, "the content of materialized view %s", view->name);
        if (!carrier_try(target, sql))
            note_refusal(target, (Subject){item->item->oid, PART_ROWS, label}, sql);
    }
}

bool structure_after_indexes(Load *load, ScriptItem *script)
{
    run_in_order(load, script, PHASE_LAST);
    refresh_views(load, script);
    return !load->target.failed;
}
