#include "common/rules/subset.h"

#include "common/rules/condition/condition.h"

Subset *subset_new(const RuleSet *rules, const char *database, const Table *table, Arena *arena)
{
    Subset *subset = arena_zeroed(arena, 1, sizeof *subset);
    subset->table = table;
    subset->included = rule_set_includes_table(rules, database, table);
    subset->everything = !rules->has_includes;
    subset->keeps_updates = rules->keeps_updates;

    Buffer lines = {0};
    for (size_t i = 0; subset->included && i < rules->line_count; i++)
        if (pattern_matches(&rules->lines[i].rule.pattern, database, table))
            buffer_add(&lines, &(SubsetLine){.line = &rules->lines[i]}, sizeof(SubsetLine));
    subset->line_count = lines.size / sizeof(SubsetLine);
    if (subset->line_count > 0)
        subset->lines = memcpy(arena_alloc(arena, lines.size), lines.data, lines.size);
    buffer_free(&lines);
    return subset;
}

bool subset_bind(Subset *subset, Arena *arena, Error *error)
{
    if (subset->used)
        return true;
    const Table *table = subset->table;
    bool *used = arena_zeroed(arena, table->column_count + 1, sizeof *used);
    for (size_t i = 0; i < subset->line_count; i++) {
        const Rule *rule = &subset->lines[i].line->rule;
        if (rule->condition && !condition_bind(rule->condition, table, arena, used, &subset->lines[i].condition, error))
            return error_prefix(error, "%s: table \"%s.%s\"", rule->location, table->schema, table->name);
    }
    subset->used = used;
    return true;
}

Verdict subset_verdict(const Subset *subset, Operation operation, const char *tag)
{
    if (!subset->included)
        return VERDICT_NONE;
    Verdict includes = subset->everything ? VERDICT_ALL : VERDICT_NONE;
    bool excludes_some = false;
    for (size_t i = 0; i < subset->line_count; i++) {
        const RuleLine *line = subset->lines[i].line;
        if (!rule_applies(line, operation, tag))
            continue;
        const Verdict reach = line->rule.condition ? VERDICT_SOME : VERDICT_ALL;
        if (line->excludes && reach == VERDICT_ALL)
            return VERDICT_NONE;
        if (line->excludes)
            excludes_some = true;
        else if (reach > includes)
            includes = reach;
    }
    return includes == VERDICT_ALL && excludes_some ? VERDICT_SOME : includes;
}

Operation subset_load_operation(const Subset *subset)
{
    for (OperationSet operation = OPERATION_INSERT; operation & OPERATIONS_ROW; operation <<= 1)
        if (subset_verdict(subset, (Operation)operation, NULL) != VERDICT_NONE)
            return (Operation)operation;
    return (Operation)0;
}

const Rule *subset_conditional_rule(const Subset *subset, OperationSet operations)
{
    for (size_t i = 0; i < subset->line_count; i++) {
        const Rule *rule = &subset->lines[i].line->rule;
        if (rule->condition && (rule->operations & operations))
            return rule;
    }
    return NULL;
}

bool subset_holds(const Subset *subset, Operation operation, const char *tag, const Value *row, bool *holds,
                  Error *error)
{
    *holds = subset->everything;
    for (size_t i = 0; i < subset->line_count; i++) {
        const SubsetLine *bound = &subset->lines[i];
        bool matches = true;
        if (!rule_applies(bound->line, operation, tag) || (*holds && !bound->line->excludes))
            continue;
        if (bound->condition && !condition_holds(bound->condition, subset->table, row, &matches, error))
            return false;
        if (matches) {
            *holds = !bound->line->excludes;
            if (bound->line->excludes)
                return true;
        }
    }
    return true;
}

static void add_alternatives(const Subset *subset, Operation operation, bool excludes, Buffer *sql)
{
    buffer_add_text(sql, !excludes && subset->everything ? "(true" : "(false");
    for (size_t i = 0; i < subset->line_count; i++) {
        const SubsetLine *bound = &subset->lines[i];
        if (bound->line->excludes != excludes || !rule_applies(bound->line, operation, NULL))
            continue;
        buffer_add_text(sql, " OR ");
        if (bound->condition)
            condition_add_sql(bound->condition, sql);
        else
            buffer_add_text(sql, "true");
    }
    buffer_add_char(sql, ')');
}

void subset_add_sql(const Subset *subset, Operation operation, Buffer *sql)
{
    buffer_add_char(sql, '(');
    add_alternatives(subset, operation, false, sql);
    buffer_add_text(sql, " AND ");
    add_alternatives(subset, operation, true, sql);
    buffer_add_text(sql, " IS NOT TRUE)");
}
