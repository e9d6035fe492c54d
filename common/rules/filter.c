#include "common/rules/filter.h"

#include "common/base/log.h"
#include "common/base/map.h"
#include "common/rules/ddl.h"
#include "common/rules/keys.h"
#include "common/rules/moves.h"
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
    GapObserver *observer;
    void *observer_context;

    Map plans; /* by database and table oid */
    TablePlan *last_plan;

    bool database_included; /* for the open transaction */
    bool begun;             /* its BEGIN has come out */
    Entry begin;
    Map spared; /* by OID: the Rewriting of each table that it has rewritten without emptying the copy */

    RowRoom room;
    Entry update;
    const Table **tables;
    size_t table_capacity;
    json_t *detail;
};

Filter *filter_new(const RuleSet *rules)
{
    Filter *filter = memory_zeroed(1, sizeof *filter);
    filter->rules = rule_set_last_hop(rules);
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
    map_free(&filter->spared, NULL);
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

void filter_set_observer(Filter *filter, GapObserver *observer, void *context)
{
    filter->observer = observer;
    filter->observer_context = context;
}

static bool is_vetoed(const Filter *filter, const Entry *entry, const Table *table)
{
    return filter->veto && filter->veto(filter->veto_context, entry->transaction, table);
}

static bool report_gap(const Filter *filter, GapKind kind, const Entry *entry, const Table *table, Error *error)
{
    if (is_vetoed(filter, entry, table))
        return true;
    if (filter->observer)
        return filter->observer(filter->observer_context, &(Gap){kind, entry->transaction, table}, error);
    if (kind == GAP_REWRITTEN)
        log_warning("table \"%s.%s\" was rewritten at %s; its rows are not sent again, because the rules leave out "
                    "some of its operations",
                    table->schema, table->name, scn_text(entry->scn).text);
    if (kind == GAP_NEW_KEYS)
        log_warning("table \"%s.%s\" was rewritten at %s; its rows are sent as updates, though their keys may have "
                    "changed, because the rules leave out some of its operations",
                    table->schema, table->name, scn_text(entry->scn).text);
    return true;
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

/* The rewrite may itself have taken the key away. */
static bool pass_rewritten_row(Filter *filter, TablePlan *plan, const Entry *entry, const Entry **result, Error *error)
{
    const Rewriting rewriting = table_plan_rewriting(plan, entry->transaction->tag);
    const Rewriting spared = (Rewriting)(uintptr_t)map_get(&filter->spared, entry->table->oid);
    if (rewriting == REWRITE_UNWANTED || spared == REWRITE_CANNOT)
        return true;
    if (spared != REWRITE_UPDATES && spared != REWRITE_NEW_KEYS)
        return row_pass(plan, entry, &filter->room, result, error);
    if (rewriting != REWRITE_UPDATES) {
        map_put(&filter->spared, entry->table->oid, map_value_of(REWRITE_CANNOT));
        return report_gap(filter, GAP_REWRITTEN, entry, entry->table, error);
    }
    if (spared == REWRITE_NEW_KEYS) {
        map_put(&filter->spared, entry->table->oid, map_value_of(REWRITE_UPDATES));
        if (!report_gap(filter, GAP_NEW_KEYS, entry, entry->table, error))
            return false;
    }
    filter->update = *entry;
    filter->update.kind = ENTRY_UPDATE;
    return row_pass(plan, &filter->update, &filter->room, result, error);
}

static bool pass_row(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    if (is_vetoed(filter, entry, entry->table))
        return true;
    TablePlan *plan = plan_for(filter, entry->transaction, entry->table, error);
    if (plan && entry->kind == ENTRY_RELOAD)
        return pass_rewritten_row(filter, plan, entry, result, error);
    return plan && row_pass(plan, entry, &filter->room, result, error);
}

static bool judge_emptying(Filter *filter, const TablePlan *plan, const Entry *entry, bool *empties, Error *error)
{
    const char *tag = entry->transaction->tag;
    if (entry->kind == ENTRY_TRUNCATE) {
        *empties = subset_verdict(plan->subset, OPERATION_TRUNCATE, tag) != VERDICT_NONE;
        return true;
    }
    const Rewriting rewriting = table_plan_rewriting(plan, tag);
    *empties = rewriting == REWRITE_RELOADS;
    if (*empties || rewriting == REWRITE_UNWANTED)
        return true;
    map_put(&filter->spared, plan->source->oid, map_value_of(rewriting));
    if (rewriting == REWRITE_CANNOT)
        return report_gap(filter, GAP_REWRITTEN, entry, plan->source, error);
    return subset_verdict(plan->subset, OPERATION_DELETE, "") == VERDICT_ALL ||
           report_gap(filter, GAP_KEPT_ROWS, entry, plan->source, error);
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
        bool empties;
        if (!plan || !judge_emptying(filter, plan, entry, &empties, error))
            return false;
        if (empties)
            filter->tables[copy->table_count++] = plan->target;
        else
            copy->truncate_flags &= (uint8_t)~TRUNCATE_CASCADE; /* or it could reach the table that was spared */
    }
    *result = copy->table_count > 0 ? copy : NULL;
    return true;
}

void filter_track(const RuleSet *rules, const Entry *entry)
{
    if (entry->kind == ENTRY_BEGIN)
        tracked_move_to(rules->tracked, entry->transaction->commit_scn);
    if (entry->kind == ENTRY_DDL && rule_set_includes_database(rules, entry->transaction->database))
        moves_track(rule_set_last_hop(rules), entry);
}

/* Updates cannot make up for the inserts and deletes of the time when a table was unlogged. */
static bool check_logged_again(Filter *filter, const Entry *entry, const json_t *change, Arena *arena, Error *error)
{
    const json_t *after = json_object_get(change, "after");
    const uint32_t oid = (uint32_t)tree_int(after, "oid");
    if (!tree_bool(json_object_get(change, "before"), "unlogged") || tree_bool(after, "unlogged") ||
        map_get(&filter->spared, oid) != map_value_of(REWRITE_UPDATES))
        return true;
    map_put(&filter->spared, oid, map_value_of(REWRITE_CANNOT));
    const Table table = table_outline(after, arena);
    return report_gap(filter, GAP_REWRITTEN, entry, &table, error);
}

/* It is a gap only if rows follow. The plan is still that of the table before the rewrite. */
static void note_new_keys(Filter *filter, const Entry *entry, const json_t *change)
{
    const uint32_t oid = key_dropped_from(change);
    if (!oid || map_get(&filter->spared, oid) != map_value_of(REWRITE_UPDATES))
        return;
    const TablePlan *plan = map_get(&filter->plans, map_key_of_pair(entry->transaction->database_oid, oid));
    if (key_was_replica_key(change, plan->source))
        map_put(&filter->spared, oid, map_value_of(REWRITE_NEW_KEYS));
}

static bool follow_tables(Filter *filter, const Entry *entry, Error *error)
{
    moves_track(filter->rules, entry);
    const json_t *changes = json_object_get(entry->detail, "changes");
    Arena arena = {0};
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        note_new_keys(filter, entry, change);
        const bool lacks_rows = move_lacks_rows(filter->rules, entry->transaction->database, change);
        if (!lacks_rows && !move_hides_name(filter->rules, entry, change)) {
            goes_on = check_logged_again(filter, entry, change, &arena, error);
            continue;
        }
        const Table table = table_outline(json_object_get(change, "after"), &arena);
        goes_on = report_gap(filter, lacks_rows ? GAP_ENTERED : GAP_HIDDEN, entry, &table, error);
    }
    arena_free(&arena);
    return goes_on;
}

static bool pass_definitions(Filter *filter, const Entry *entry, const Entry **result, Error *error)
{
    const bool is_ddl = entry->kind == ENTRY_DDL;
    if (is_ddl && !(follow_tables(filter, entry, error) && ddl_check_dropped_columns(filter->rules, entry, error)))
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
        tracked_move_to(filter->rules->tracked, entry->transaction->commit_scn);
        if (filter->spared.count > 0)
            map_free(&filter->spared, NULL);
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
