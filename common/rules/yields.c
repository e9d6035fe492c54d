/* What a rule set puts into a target, for those who must tell it from what other sources put there. */
#include "common/base/text.h"
#include "common/rules/lines.h"

const char *rule_set_constant(const RuleSet *rules, const char *database, const Table *table, const char *column)
{
    rules = rule_set_last_hop(rules);
    for (size_t i = 0; i < rules->transform_count; i++) {
        const Transform *transform = &rules->transforms[i].transform;
        if (transform->kind == TRANSFORM_ADD_COLUMN && text_equal(transform->name, column) &&
            pattern_matches(&transform->pattern, database, table))
            return transform->added.origin == ORIGIN_CONSTANT ? transform->added.constant : NULL;
    }
    return NULL;
}

bool rule_set_may_yield(const RuleSet *rules, const char *database, const Table *table)
{
    rules = rule_set_last_hop(rules);
    for (size_t i = 0; i < rules->transform_count; i++) {
        const Transform *transform = &rules->transforms[i].transform;
        if ((transform->kind == TRANSFORM_RENAME_SCHEMA && text_equal(transform->name, table->schema)) ||
            (transform->kind == TRANSFORM_RENAME_TABLE && text_equal(transform->name, table->name)))
            return true;
    }
    const TableName name = rule_set_target_name(rules, database, (TableName){table->schema, table->name});
    return text_equal(name.schema, table->schema) && text_equal(name.name, table->name) &&
           rule_set_includes_table(rules, database, table);
}
