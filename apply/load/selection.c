#include "apply/load/selection.h"

#include "apply/load/copies.h"
#include "apply/load/journal.h"
#include "common/pg/sql.h"

#include <stdio.h>

static const char *missing_column(const LoadTable *table)
{
    const Table *wanted = table->plan->target;
    for (size_t index = 0; index < wanted->column_count; index++) {
        if (table_column_index(table->existing, wanted->columns[index].name) < 0)
            return wanted->columns[index].name;
    }
    return NULL;
}

static bool has_same_columns(const LoadTable *table)
{
    const Table *wanted = table->plan->target;
    bool same = wanted->column_count == table->existing->column_count && !missing_column(table);
    for (size_t index = 0; same && index < wanted->column_count; index++) {
        const Column *column = &wanted->columns[index];
        same =
            text_equal(column->type, table->existing->columns[table_column_index(table->existing, column->name)].type);
    }
    return same;
}

static bool check_columns(const Load *load, const LoadTable *table, Error *error)
{
    const char *missing = load->settings->history || !table->plan->has_rows ? NULL : missing_column(table);
    return !missing || error_set(error, ERROR_FAILED,
                                 "Add the column, drop the table so that placer makes it, or leave the column out with "
                                 "`transform = drop column`.",
                                 "table %s on the target has no column \"%s\"", table->name, missing);
}

static bool check_empty(Load *load, const LoadTable *table, Error *error)
{
    if (load->request->append || table->existing->kind != 'r' || !table->plan->has_rows ||
        tree_bool(table_tree(table->existing), "of_extension") ||
        journal_has(load, JOURNAL_ROWS, table->plan->source->oid))
        return true;
    Carrier *target = &load->target;
    carrier_check_table(target, table->plan->target, CODE_FOR_READING);
    if (!carrier_value(target, carrier_sql(target, "SELECT 1 FROM ONLY %s LIMIT 1", table->name), PG_NO_PARAMETERS))
        return !target->failed;
    return error_set(error, ERROR_FAILED,
                     "Use --reload to replace the rows, --no-copy if they are the source's already, or --append to "
                     "load beside them.",
                     "table %s on the target already has rows", table->name);
}

static Treatment treatment_of_reloaded(const Load *load, const LoadTable *table)
{
    const bool is_placers = load->was_followed && !table->shared &&
                            !tree_bool(table_tree(table->existing), "of_extension") &&
                            !journal_has(load, JOURNAL_OWN_LAYOUT, table->plan->source->oid);
    return is_placers && !has_same_columns(table) ? TREATMENT_REPLACE : TREATMENT_RELOAD;
}

static bool treat_existing(Load *load, LoadTable *table, bool is_named, Error *error)
{
    const LoadRequest *request = load->request;
    const bool is_stale = table->pending && table->pending->is_stale;
    const bool is_told_to_reload = request->reload && (is_named || request->patterns.count == 0);
    table->treatment = TREATMENT_FILL;
    if (load->settings->history)
        return request->reload || is_stale || check_empty(load, table, error);
    if (request->append || (!is_told_to_reload && (!is_stale || !copies_is_own(load, table))))
        return tree_bool(table_tree(table->existing), "of_extension") ? copies_fill_beside_others(load, table, error)
                                                                      : check_empty(load, table, error);
    table->treatment = treatment_of_reloaded(load, table);
    const TableName name = {table->existing->schema, table->existing->name};
    return (is_told_to_reload || copies_check_discard(load, table->pending, name, error)) &&
           copies_spare_others(load, table, error) &&
           (table->treatment != TREATMENT_REPLACE || copies_check_stays_closed(load, table->existing, error));
}

static bool choose_treatment(Load *load, LoadTable *table, bool is_named, Error *error)
{
    const bool is_made = journal_has(load, JOURNAL_TABLE, table->plan->source->oid);
    if (!is_made && !(table->pending ? table->pending->is_chosen : is_named || load->request->patterns.count == 0))
        return true;
    if (is_made || !table->existing) {
        table->treatment = TREATMENT_CREATE;
        return copies_fill_beside_others(load, table, error);
    }
    return treat_existing(load, table, is_named, error) &&
           (table->treatment < TREATMENT_RELOAD || check_columns(load, table, error));
}

/* Of a load that adds to what the apply has. A stale table cannot wait, unless the target does not have it yet. */
static bool is_due(const Load *load, const LoadTable *table, bool is_named)
{
    const PendingTable *pending = table->pending;
    const bool is_offered = is_named || load->request->patterns.count == 0;
    const bool is_there = table->existing || copies_find(load, pending);
    if (is_named || load->first || journal_has(load, JOURNAL_STALE, pending->oid) ||
        journal_has(load, JOURNAL_TABLE, pending->oid))
        return true;
    return pending->is_stale ? is_offered || is_there || pending->gap
                             : is_offered && !is_there && !pending->is_made_later;
}

static bool take_pending(Load *load, const bool *named, Error *error)
{
    for (LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        table->pending = pending_meet(&load->pending, table->plan->source);
        table->pending->is_stale |= journal_has(load, JOURNAL_STALE, table->pending->oid);
    }
    for (size_t index = 0; index < load->table_count; index++) {
        if (is_due(load, &load->tables[index], named[index]))
            pending_choose(&load->pending, load->tables[index].pending);
    }
    pending_choose_gone(&load->pending);
    return copies_list_old(load, error);
}

static bool mark_named(Load *load, const char *text, bool *named, Error *error)
{
    Pattern pattern;
    if (!pattern_parse_text(text, "--table", &load->target.arena, &pattern, error))
        return false;
    bool matched = false;
    for (size_t index = 0; index < load->table_count; index++) {
        const bool matches = pattern_matches(&pattern, load->settings->database, load->tables[index].plan->source);
        named[index] |= matches;
        matched |= matches;
    }
    return matched || load->request->recalled ||
           error_set(error, ERROR_CONFIG, "Name it as the source does, and check `include` and `exclude`.",
                     "--table %s matches no table that the apply's rules include", text);
}

bool selection_make(Load *load, Error *error)
{
    bool *named = arena_zeroed(&load->target.arena, load->table_count + 1, sizeof *named);
    for (size_t index = 0; index < load->request->patterns.count; index++) {
        if (!mark_named(load, load->request->patterns.names[index], named, error))
            return false;
    }
    if (load->pending.rules && !take_pending(load, named, error))
        return false;
    for (size_t index = 0; index < load->table_count; index++) {
        if (!choose_treatment(load, &load->tables[index], named[index], error))
            return false;
    }
    return true;
}

bool selection_check_present(const Load *load, Error *error)
{
    for (size_t index = 0; !load->settings->history && index < load->table_count; index++) {
        const LoadTable *table = &load->tables[index];
        if (!table->existing && table->plan->source->kind == 'r' && !table_is_unlogged(table->plan->source))
            return error_set(error, ERROR_FAILED, "Create it, exclude it, or leave out --no-copy.",
                             "the target has no table %s", table->name);
        if (table->existing && !check_columns(load, table, error))
            return false;
    }
    return true;
}

void selection_mark_own_layouts(Load *load)
{
    for (size_t index = 0; index < load->table_count; index++) {
        const LoadTable *table = &load->tables[index];
        const bool is_taken_as_it_is = table->treatment >= TREATMENT_RELOAD || !load->was_followed;
        if (table->existing && is_taken_as_it_is && !table_is_made(table) && !has_same_columns(table))
            carrier_run(&load->target,
                        journal_entry(&load->target, JOURNAL_OWN_LAYOUT, table->plan->source->oid, NULL));
    }
}

size_t selection_count(const Load *load, Treatment treatment)
{
    size_t count = 0;
    for (size_t index = 0; index < load->table_count; index++)
        count += load->tables[index].treatment == treatment;
    return count;
}

void selection_print(const Load *load)
{
    static const char *const ACTIONS[] = {
        [TREATMENT_CREATE] = "create and load",
        [TREATMENT_REPLACE] = "drop, create and load",
        [TREATMENT_RELOAD] = "empty and load",
        [TREATMENT_FILL] = "load",
    };
    Buffer lines = {0};
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&load->old_copies, &at));) {
        Buffer name = {0};
        sql_format(&name, "%I.%I", ((const Table *)slot->value)->schema, ((const Table *)slot->value)->name);
        buffer_add_text(&lines, "would drop ");
        text_add_printable(&lines, buffer_text(&name));
        buffer_add_char(&lines, '\n');
        buffer_free(&name);
    }
    for (size_t index = 0; index < load->table_count; index++) {
        const LoadTable *table = &load->tables[index];
        if (table->treatment == TREATMENT_NONE)
            continue;
        buffer_format(&lines, "would %s ", ACTIONS[table->treatment]);
        text_add_printable(&lines, table->name);
        buffer_add_char(&lines, '\n');
    }
    fputs(buffer_text(&lines), stdout);
    buffer_free(&lines);
}
