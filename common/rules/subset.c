#include "common/rules/subset.h"

#include "common/rules/condition/condition.h"

Subset *subset_new(const RuleSet *rules, const char *database, const Table *table, Arena *arena)
{
    Subset *subset = arena_zeroed(arena, 1, sizeof *subset);
    subset->rules = rule_set_last_hop(rules);
    subset->database = database ? arena_string(arena, database) : NULL;
    subset->table = table;
    subset->included = rule_set_includes_table(subset->rules, database, table);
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
        if (rule->condition &&
            !condition_bind(rule->condition, table, rule_set_catalog(subset->rules, subset->database, table), arena,
                            used, &subset->lines[i].condition, error))
            return error_prefix(error, "%s: table \"%s.%s\"", rule->location, table->schema, table->name);
    }
    subset->used = used;
    return true;
}

bool subset_changes_meaning(const RuleSet *rules, const char *database, const json_t *before, const json_t *after)
{
    Arena arena = {0};
    const Table outline = table_outline(after, &arena);
    const Subset *subset = subset_new(rules, database, &outline, &arena);
    const Table *earlier = NULL, *later = NULL;
    Error ignored; /* a malformed definition is refused with its first row */
    const bool compares = subset_conditional_rule(subset, OPERATIONS_ROW) &&
                          table_from_tree((json_t *)before, &earlier, &ignored) &&
                          table_from_tree((json_t *)after, &later, &ignored);
    bool changes = false;
    for (size_t i = 0; compares && i < subset->line_count; i++) {
        const Condition *condition = subset->lines[i].line->rule.condition;
        changes |= condition && condition_changes_meaning(condition, earlier, later);
    }
    table_release(earlier);
    table_release(later);
    arena_free(&arena);
    return changes;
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

static void add_alternatives(const Subset *subset, Operation operation, bool excludes, const char *const *columns,
                             Buffer *sql)
{
    buffer_add_text(sql, !excludes && subset->everything ? "(true" : "(false");
    for (size_t i = 0; i < subset->line_count; i++) {
        const SubsetLine *bound = &subset->lines[i];
        if (bound->line->excludes != excludes || !rule_applies(bound->line, operation, NULL))
            continue;
        buffer_add_text(sql, " OR ");
        if (bound->condition)
            condition_add_sql(bound->condition, columns, sql);
        else
            buffer_add_text(sql, "true");
    }
    buffer_add_char(sql, ')');
}

void subset_add_sql(const Subset *subset, Operation operation, const char *const *columns, Buffer *sql)
{
    buffer_add_char(sql, '(');
    add_alternatives(subset, operation, false, columns, sql);
    buffer_add_text(sql, " AND ");
    add_alternatives(subset, operation, true, columns, sql);
    buffer_add_text(sql, " IS NOT TRUE)");
}
