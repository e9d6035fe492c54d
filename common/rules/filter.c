#include "common/rules/filter.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/rules/ddl.h"
#include "common/rules/rows.h"

#include <stdlib.h>

enum {
    /* Dropped tables are never heard of again, so the plans are started afresh when there are this many. */
    MAX_PLANS = 64 * 1024
};

struct Filter {
    const RuleSet *rules;
    RowVeto *veto;
    void *veto_context;

    Map plans; /* by database and table oid */
    TablePlan *last_plan;

    bool database_included; /* for the open transaction */
    bool begun;             /* its BEGIN has come out */
    Entry begin;

    RowRoom room;
    const Table **tables;
    size_t table_capacity;
    json_t *detail;
};

Filter *filter_new(const RuleSet *rules)
{
    Filter *filter = memory_zeroed(1, sizeof *filter);
    filter->rules = rules;
    return filter;
}

static void free_plan(void *plan)
{
    table_plan_free(plan);
}

void filter_free(Filter *filter)
{
    if (!filter)
        return;
    map_free(&filter->plans, free_plan);
    free(filter->room.values);
    free(filter->tables);
    json_decref(filter->detail);
    free(filter);
}

void filter_set_veto(Filter *filter, RowVeto *veto, void *context)
{
    filter->veto = veto;
    filter->veto_context = context;
}

static void forget_plans_if_many(Filter *filter)
{
    if (filter->plans.count < MAX_PLANS)
        return;
    map_free(&filter->plans, free_plan);
    filter->plans = (Map){0};
    filter->last_plan = NULL;
}

/* A plan retains its table, so an equal address means the same definition. */
static TablePlan *plan_for(Filter *filter, const Transaction *transaction, const Table *table, Error *error)
{
    if (filter->last_plan && filter->last_plan->source == table)
        return filter->last_plan;
    const uint64_t key = map_key_of_pair(transaction->database_oid, table->oid);
    TablePlan *plan = map_get(&filter->plans, key);
    if (!plan || plan->source != table) {
        if (!table_plan_outline(filter->rules, transaction->database, table, &plan, error))
            return NULL;
        table_plan_free(map_put(&filter->plans, key, plan));
    }
    filter->last_plan = plan;
    return plan;
}

static bool pass_row(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    if (filter->veto && filter->veto(filter->veto_context, entry->transaction, entry->table))
        return true;
    TablePlan *plan = plan_for(filter, entry->transaction, entry->table, error);
    return plan && row_pass(plan, entry, &filter->room, result, error);
}

static bool empties_table(const TablePlan *plan, const Entry *entry)
{
    const char *tag = entry->transaction->tag;
    if (entry->kind == ENTRY_TRUNCATE)
        return subset_verdict(plan->subset, OPERATION_TRUNCATE, tag) != VERDICT_NONE;
    if (table_plan_reloads(plan, tag))
        return true;
    if (plan->has_rows && subset_verdict(plan->subset, subset_load_operation(plan->subset), tag) != VERDICT_NONE)
        log_warning("table \"%s.%s\" was rewritten at %s; its rows are not sent again, because the rules leave out "
                    "some of its operations",
                    plan->source->schema, plan->source->name, scn_text(entry->scn).text);
    return false;
}

static bool pass_tables(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    Entry *copy = &filter->room.entry;
    filter->tables =
        memory_grow(filter->tables, &filter->table_capacity, entry->table_count + 1, sizeof(const Table *));
    *copy = *entry;
    copy->tables = filter->tables;
    copy->table_count = 0;
    for (size_t i = 0; i < entry->table_count; i++) {
        const TablePlan *plan = plan_for(filter, entry->transaction, entry->tables[i], error);
        if (!plan)
            return false;
        if (empties_table(plan, entry))
            filter->tables[copy->table_count++] = plan->target;
        else
            copy->truncate_flags &= (uint8_t)~TRUNCATE_CASCADE; /* or it could reach the table that was spared */
    }
    *result = copy->table_count > 0 ? copy : NULL;
    return true;
}

static bool pass_definitions(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    const bool is_ddl = entry->kind == ENTRY_DDL;
    if (is_ddl && !ddl_check_dropped_columns(filter->rules, entry, error))
        return false;
    json_decref(filter->detail);
    filter->detail = is_ddl ? NULL : sequence_pass(filter->rules, entry);
    if (is_ddl && !ddl_pass(filter->rules, entry, &filter->detail, error))
        return false;
    filter->room.entry = *entry;
    filter->room.entry.detail = filter->detail;
    *result = filter->detail ? &filter->room.entry : NULL;
    return true;
}

static bool pass_change(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    const Transaction *transaction = entry->transaction;
    if (entry_is_row(entry->kind))
        return pass_row(filter, entry, result, error);
    if (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY)
        return pass_tables(filter, entry, result, error);
    if (entry->kind != ENTRY_MESSAGE)
        return pass_definitions(filter, entry, result, error);
    if (rule_set_passes_message(filter->rules, transaction->database, entry->prefix, transaction->tag))
        *result = entry;
    return true;
}

bool filter_pass(Filter *filter, const Entry *entry, Passed *passed, Error *error)
{
    const Entry *result = NULL;
    passed->count = 0;
    if (entry->kind == ENTRY_BEGIN) {
        forget_plans_if_many(filter);
        filter->database_included = rule_set_includes_database(filter->rules, entry->transaction->database);
        filter->begun = false;
        filter->begin = *entry;
    } else if (entry->kind == ENTRY_COMMIT) {
        result = filter->begun ? entry : NULL;
    } else if (entry->kind == ENTRY_MARK) {
        result = entry;
    } else if (filter->database_included && !pass_change(filter, entry, &result, error)) {
        return false;
    }

    if (result && !filter->begun) {
        filter->begun = true;
        filter->begin.transaction = entry->transaction;
        passed->entries[passed->count++] = &filter->begin;
    }
    if (result)
        passed->entries[passed->count++] = result;
    return true;
}
