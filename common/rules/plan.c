#include "common/pg/oids.h"
#include "common/pg/sql.h"
#include "common/rules/derived.h"
#include "common/rules/reshape.h"
#include "common/rules/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define OPERATIONS_NEEDING_OLD_ROW (OPERATION_UPDATE | OPERATION_DELETE)

static bool plan_target(const RuleSet *rules, const char *database, TablePlan *plan, Error *error)
{
    if (rules->transform_count == 0 && !plan->source->is_reshaped) {
        plan->columns = reshape_plain_columns(plan->source->column_count, 0, &plan->arena);
        plan->target = table_retain(plan->source);
        return true;
    }
    Reshaped reshaped = {0};
    json_t *source = encoded_decode(plan->source->encoded);
    bool valid = reshape_table(rules, database, source, &plan->arena, &reshaped, error);
    plan->columns = reshaped.columns;
    plan->lost_key = reshaped.lost_key ? arena_string(&plan->arena, reshaped.lost_key) : NULL;
    if (valid && reshaped.tree == source)
        plan->target = table_retain(plan->source);
    else if (valid)
        valid = table_from_tree(reshaped.tree, &plan->target, error);
    json_decref(reshaped.tree);
    json_decref(source);
    return valid;
}

static bool mirrors(const Subset *subset)
{
    for (OperationSet operation = OPERATION_INSERT; operation & OPERATIONS_DML; operation <<= 1)
        if (subset_verdict(subset, (Operation)operation, "") == VERDICT_NONE)
            return false;
    for (size_t i = 0; i < subset->line_count; i++) {
        const Rule *rule = &subset->lines[i].line->rule;
        if (rule->condition && (rule->operations & OPERATIONS_ROW) != OPERATIONS_ROW)
            return false;
    }
    return true;
}

bool table_plan_outline(const RuleSet *rules, const char *database, const Table *table, TablePlan **result,
                        Error *error)
{
    TablePlan *plan = memory_zeroed(1, sizeof *plan);
    plan->source = plan->queued = table_retain(table);
    plan->subset = subset_new(rules, database, table, &plan->arena);
    plan->included = plan->subset->included;

    const Operation loaded = subset_load_operation(plan->subset);
    plan->has_rows = loaded != 0;
    plan->has_condition = plan->has_rows && subset_verdict(plan->subset, loaded, NULL) == VERDICT_SOME;
    plan->mirrors = mirrors(plan->subset);
    if (!plan_target(plan->included ? plan->subset->rules : &(RuleSet){0}, database, plan, error)) {
        table_plan_free(plan);
        return false;
    }
    *result = plan;
    return true;
}

bool table_plan_clear(TablePlan *plan, Error *error)
{
    const Subset *subset = plan->subset;
    plan->is_cleared = !plan->has_rows || derived_check(subset->rules, subset->database, plan->source, error);
    return plan->is_cleared;
}

/* Takes both. */
static TablePlan *join_plans(TablePlan *upstream, TablePlan *last_hop)
{
    TablePlan *plan = memory_alloc(sizeof *plan);
    *plan = (TablePlan){
        .source = table_retain(upstream->source),
        .queued = upstream->target,
        .target = table_retain(last_hop->target),
        .included = upstream->included && last_hop->included,
        .has_rows = upstream->has_rows && last_hop->has_rows,
        .mirrors = upstream->mirrors && last_hop->mirrors,
        .upstream = upstream,
        .last_hop = last_hop,
    };
    plan->has_condition = plan->has_rows && (upstream->has_condition || last_hop->has_condition);
    PlannedColumn *columns = reshape_plain_columns(plan->target->column_count, 0, &plan->arena);
    for (size_t i = 0; i < plan->target->column_count; i++) {
        const PlannedColumn *last = &last_hop->columns[i];
        columns[i] = last->origin == ORIGIN_COLUMN ? upstream->columns[last->source_index] : *last;
    }
    plan->columns = columns;
    return plan;
}

static bool plan_last_hop(const RuleSet *rules, const char *database, const Table *table, TablePlan **plan,
                          Error *error)
{
    if (table_plan_outline(rules, database, table, plan, error) &&
        subset_bind((*plan)->subset, &(*plan)->arena, error) && table_plan_clear(*plan, error))
        return true;
    table_plan_free(*plan);
    *plan = NULL;
    return false;
}

bool table_plan_new(const RuleSet *rules, const char *database, const Table *table, TablePlan **plan, Error *error)
{
    TablePlan *upstream = NULL;
    *plan = NULL;
    if (rules->upstream && !table_plan_new(rules->upstream, database, table, &upstream, error))
        return false;
    if (!plan_last_hop(rules, database, upstream ? upstream->target : table, plan, error)) {
        table_plan_free(upstream);
        return false;
    }
    if (upstream)
        *plan = join_plans(upstream, *plan);
    return true;
}

void table_plan_free(TablePlan *plan)
{
    if (!plan)
        return;
    table_plan_free(plan->upstream);
    table_plan_free(plan->last_hop);
    table_release(plan->source);
    table_release(plan->target);
    arena_free(&plan->arena);
    free(plan);
}

bool hint_full_identity(const Table *table, const char *afterwards, Error *error)
{
    Buffer statement = {0};
    sql_format(&statement, "ALTER %s %I.%I REPLICA IDENTITY FULL;", table->kind == 'm' ? "MATERIALIZED VIEW" : "TABLE",
               table->schema, table->name);
    error_hint(error, "Run on the source: %s%s", buffer_text(&statement), afterwards);
    buffer_free(&statement);
    return false;
}

static bool is_judged(const Subset *subset, Operation operation)
{
    return subset_verdict(subset, operation, NULL) == VERDICT_SOME;
}

static bool passes_any(const Subset *subset, Operation operation)
{
    return subset_verdict(subset, operation, NULL) != VERDICT_NONE;
}

/* PostgreSQL stores a value out of line only in a row of over 2 kB, which short varchar and numeric columns never make.
 */
static bool can_hold_large_values(const Table *table)
{
    enum {
        FIXED_SIZE = 16,
        CHARACTER_SIZE = 4,
        INLINE_ROW_SIZE = 1900
    };
    int64_t size = 0;
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        const bool is_text = column->type_oid == BPCHAR_OID || column->type_oid == VARCHAR_OID;
        if (column->toastable && (column->typmod < 0 || !(is_text || column->type_oid == NUMERIC_OID)))
            return true;
        size += FIXED_SIZE;
        if (column->toastable)
            size += is_text ? (int64_t)column->typmod * CHARACTER_SIZE : column->typmod >> 16;
    }
    return size > INLINE_ROW_SIZE;
}

static bool check_condition_identity(const TablePlan *plan, Error *error)
{
    const Table *table = plan->source;
    const Rule *rule = subset_conditional_rule(plan->subset, OPERATIONS_NEEDING_OLD_ROW);
    for (size_t i = 0; i < table->column_count; i++)
        if (plan->subset->used[i] && !table->columns[i].replica_key)
            return error_set(error, ERROR_CONFIG, NULL,
                             "%s: the condition needs column \"%s\", which is not in the replica identity of \"%s.%s\"",
                             rule->location, table->columns[i].name, table->schema, table->name);

    const bool may_lack_values = is_judged(plan->subset, OPERATION_UPDATE) && can_hold_large_values(table);
    for (size_t i = 0; may_lack_values && i < plan->target->column_count; i++) {
        if (plan->columns[i].origin != ORIGIN_COLUMN)
            continue;
        const Column *column = &table->columns[plan->columns[i].source_index];
        if (column->toastable && !column->replica_key)
            return error_set(
                error, ERROR_CONFIG, NULL,
                "%s: a row of \"%s.%s\" that moves into the subset could lack a large value in column \"%s\"",
                rule->location, table->schema, table->name, column->name);
    }
    return true;
}

bool table_plan_check_identity(const TablePlan *plan, Error *error)
{
    /* The statement is for the source, so it must have the source's names. */
    if (plan->upstream)
        return (table_plan_check_identity(plan->upstream, error) && table_plan_check_identity(plan->last_hop, error)) ||
               hint_full_identity(plan->source, "", error);
    const Table *table = plan->source;
    const Subset *subset = plan->subset;
    if (table->identity == 'f' || table->kind == 'p')
        return true;
    if (plan->lost_key && (passes_any(subset, OPERATION_UPDATE) || passes_any(subset, OPERATION_DELETE))) {
        error_set(error, ERROR_CONFIG, NULL, "cannot drop column \"%s\" of \"%s.%s\": the log finds rows by it",
                  plan->lost_key, table->schema, table->name);
        return hint_full_identity(table, "", error);
    }
    if (!is_judged(subset, OPERATION_UPDATE) && !is_judged(subset, OPERATION_DELETE))
        return true;
    return check_condition_identity(plan, error) || hint_full_identity(table, "", error);
}

/* upstream, if there is one, makes the hop's columns. */
static void add_hop_condition(const TablePlan *hop, const TablePlan *upstream, Buffer *sql)
{
    Arena arena = {0};
    Buffer column = {0};
    const char **columns = arena_zeroed(&arena, hop->source->column_count + 1, sizeof *columns);
    for (size_t i = 0; i < hop->source->column_count; i++) {
        buffer_clear(&column);
        if (upstream)
            table_plan_add_column(upstream, i, NULL, &column);
        else
            sql_add_name(&column, hop->source->columns[i].name);
        columns[i] = arena_string(&arena, buffer_text(&column));
    }
    subset_add_sql(hop->subset, subset_load_operation(hop->subset), columns, sql);
    buffer_free(&column);
    arena_free(&arena);
}

void table_plan_add_condition(const TablePlan *plan, Buffer *sql)
{
    if (!plan->has_condition) {
        buffer_add_text(sql, plan->has_rows ? "true" : "false");
        return;
    }
    const TablePlan *hop = plan->upstream ? plan->last_hop : plan;
    const bool has_earlier = plan->upstream && plan->upstream->has_condition;
    if (has_earlier)
        table_plan_add_condition(plan->upstream, sql);
    if (!hop->has_condition)
        return;
    buffer_add_text(sql, has_earlier ? " AND " : "");
    add_hop_condition(hop, plan->upstream, sql);
}

void table_plan_add_column(const TablePlan *plan, size_t index, const LoadStamp *stamp, Buffer *sql)
{
    const PlannedColumn *column = &plan->columns[index];
    if (column->origin == ORIGIN_COLUMN) {
        sql_add_name(sql, plan->source->columns[column->source_index].name);
        return;
    }
    AddedText room;
    const Transaction load =
        stamp ? (Transaction){.commit_time = stamp->time, .commit_scn = stamp->scn} : (Transaction){0};
    sql_format(sql, "%L::%s", added_value(column, &load, "load", &room), plan->target->columns[index].type);
}

/* As PostgreSQL prints it: 2026-01-05 09:30:00.12+00. */
static const char *sql_timestamp(Timestamp time, AddedText *room)
{
    TimestampText iso = timestamp_text(time);
    *strchr(iso.text, 'T') = ' ';
    int size = (int)strlen(iso.text) - 1;
    while (iso.text[size - 1] == '0')
        size--;
    size -= iso.text[size - 1] == '.';
    snprintf(room->text, sizeof room->text, "%.*s+00", size, iso.text);
    return room->text;
}

const char *added_value(const PlannedColumn *column, const Transaction *transaction, const char *operation,
                        AddedText *room)
{
    switch (column->origin) {
    case ORIGIN_COMMIT_TIME:
        return transaction->commit_time ? sql_timestamp(transaction->commit_time, room) : NULL;
    case ORIGIN_SCN:
        snprintf(room->text, sizeof room->text, "%s", scn_text(transaction->commit_scn).text);
        return room->text;
    case ORIGIN_XID:
        snprintf(room->text, sizeof room->text, "%" PRIu64, transaction->xid);
        return transaction->xid ? room->text : NULL;
    case ORIGIN_OPERATION:
        return operation;
    default:
        return column->constant;
    }
}
