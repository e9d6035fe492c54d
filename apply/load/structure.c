#include "apply/load/structure.h"

#include "apply/ddl/passive.h"
#include "apply/load/adopt.h"
#include "apply/load/journal.h"
#include "apply/postgres/books/not_carried.h"
#include "apply/postgres/history.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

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

static bool has_columns_of_source(const TablePlan *plan)
{
    bool same = plan->source->column_count == plan->target->column_count;
    for (size_t index = 0; same && index < plan->source->column_count; index++)
        same = text_equal(plan->source->columns[index].name, plan->target->columns[index].name);
    return same;
}

/* The table that stands for a materialized view, where its query cannot make it. */
static const char *create_view_table(Carrier *target, const LoadTable *view)
{
    const Table *table = view->plan->target;
    Buffer sql = {0};
    sql_format(&sql, "CREATE TABLE IF NOT EXISTS %s (", view->name);
    for (size_t index = 0; index < table->column_count; index++)
        sql_format(&sql, "%s%I %s", index ? ", " : "", table->columns[index].name, table->columns[index].type);
    buffer_add_text(&sql, ");");
    return carrier_keep(target, &sql);
}

/* The statement's own entry would drop a real view. This one has a number past those of the statements. */
static const char *journal_view_table(Load *load, const ScriptItem *item)
{
    Carrier *target = &load->target;
    return journal_entry(target, JOURNAL_STATEMENT,
                         (uint32_t)(load->archive.count + (size_t)(item->item - load->archive.items)),
                         table_is_made(item->table) ? passive_drop_view(target, item->table->name) : NULL);
}

static void run_passively(Load *load, Statement statement)
{
    Carrier *target = &load->target;
    const ScriptItem *item = statement.item;
    statement.sql = passive_sql(target, statement.sql);
    statement.owner.object = passive_object(target, statement.owner.object);
    if (script_item_is(item, "MATERIALIZED VIEW")) {
        /* Without a table that it reads it can have no query, and stays a table for good. */
        if (rule_set_excluded_read(load->settings->rules, load->settings->database, item->table->plan->source).name)
            statement.sql = carrier_sql(target, "%s ALTER TABLE %s REPLICA IDENTITY FULL;",
                                        create_view_table(target, item->table), item->table->name);
        else if (!has_columns_of_source(item->table->plan))
            statement.sql = carrier_sql(target, "%s%s", create_view_table(target, item->table), statement.sql);
        statement.journal = carrier_sql(target, "%s;%s", statement.journal, journal_view_table(load, item));
        note_clear(target, statement.subject);
    }
    statement_run(target, &statement);
}

/* A query that needs a primary key can be made only after the rows are copied. */
static void make_table_of_late_view(Load *load, const ScriptItem *item)
{
    Carrier *target = &load->target;
    if (item->wanted && item->item->after_data && script_item_is(item, "MATERIALIZED VIEW") &&
        table_is_made(item->table))
        carrier_try(target, carrier_sql(target, "%s%s;%s", create_view_table(target, item->table),
                                        journal_view_table(load, item),
                                        journal_entry(target, JOURNAL_TABLE, item->item->oid, NULL)));
}

static void run_in_order(Load *load, ScriptItem *script, Phase phase)
{
    json_t *owners = statement_sequence_owners(load);
    for (size_t index = 0; index < load->archive.count && !load->target.failed; index++) {
        Statement statement;
        if (phase == PHASE_BEFORE_ROWS)
            make_table_of_late_view(load, &script[index]);
        if (is_due(load, script, index, phase) && statement_prepare(load, owners, &script[index], &statement))
            run_passively(load, statement);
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
    carrier_run(target, carrier_sql(target, "DROP TABLE IF EXISTS %s CASCADE", table->name));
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

/* A note from before the load goes when its object is made, or is no longer wanted. */
static void review_notes(Load *load, ScriptItem *script)
{
    Carrier *target = &load->target;
    const char *apply = load->settings->id.text;
    const Rows notes = carrier_query(target,
                                     "SELECT source_oid, object, " SQL_NOTE_IS_OF_CODE " FROM placer.not_carried"
                                     " WHERE apply = $1 AND " SQL_NOTE_OUTLIVES_RELOAD,
                                     PG_PARAMETERS(apply));
    Map wanted = {0};
    for (ScriptItem *item = script; notes.count > 0 && item < script + load->archive.count; item++) {
        if (item->wanted && item->item->oid)
            map_put(&wanted, item->item->oid, item);
    }
    for (size_t row = 0; row < notes.count; row++) {
        const uint32_t oid = (uint32_t)strtoul(rows_cell(&notes, row, 0), NULL, 10);
        ScriptItem *item = map_get(&wanted, oid);
        if (item)
            item->is_listed = true;
        else if (load->first && text_equal(rows_cell(&notes, row, 2), "t"))
            note_clear(target, (Subject){oid, "", rows_cell(&notes, row, 1)});
    }
    map_free(&wanted, NULL);
    /* Defaults and checks come with their table. */
    for (const LoadTable *table = load->tables; notes.count > 0 && table < load->tables + load->table_count; table++) {
        if (table_is_made(table))
            carrier_query(target,
                          "DELETE FROM placer.not_carried WHERE apply = $1 AND " SQL_NOTE_LACKS_TEXT
                          " AND (source_oid = $2 OR object ~ '^constraint ' AND right(object, length($3)) = $3)",
                          PG_PARAMETERS(apply, pg_number(table->plan->source->oid).text,
                                        carrier_sql(target, " on %s.%s", table->plan->target->schema,
                                                    table->plan->target->name)));
    }
}

bool structure_before_rows(Load *load, ScriptItem *script, Error *error)
{
    if (load->settings->history)
        return make_history_tables(load, error);
    if (!adopt_objects(load->target.connection, load->settings, !load->first, error))
        return false;
    const char *role;
    const json_t *is_superuser;
    json_object_foreach(json_object_get(load->facts, "roles"), role, is_superuser) {
        role_provide(&load->target, role);
    }
    for (size_t index = 0; index < load->table_count; index++) {
        if (table_is_made(&load->tables[index]))
            prepare_place(&load->target, &load->tables[index]);
    }
    review_notes(load, script);
    run_in_order(load, script, PHASE_BEFORE_ROWS);
    return !load->target.failed;
}

Indexes structure_list_indexes(Load *load, ScriptItem *script)
{
    Statement *statements = arena_zeroed(&load->target.arena, load->archive.count + 1, sizeof *statements);
    size_t count = 0;
    json_t *owners = statement_sequence_owners(load);
    for (size_t index = 0; index < load->archive.count; index++) {
        Statement *next = &statements[count];
        if (!is_due(load, script, index, PHASE_INDEXES) || !statement_prepare(load, owners, &script[index], next))
            continue;
        next->sql = passive_sql(&load->target, next->sql); /* it may be a NOT NULL that is NOT VALID */
        count++;
    }
    json_decref(owners);
    return indexes_from(load, statements, count);
}

bool structure_after_indexes(Load *load, ScriptItem *script)
{
    run_in_order(load, script, PHASE_LAST);
    if (load->settings->history)
        return !load->target.failed;
    passive_tidy(&load->target);
    /* A source that is a target itself may hold triggers back, which this target has only now. */
    return !load->target.failed && (json_array_size(json_object_get(load->facts, "own")) == 0 ||
                                    adopt_objects(load->target.connection, load->settings, false, load->target.error));
}
