/* What the transformations call things. */
#include "common/rules/lines.h"

Table table_outline(const json_t *tree, Arena *arena)
{
    const json_t *list = json_object_get(tree, "parents");
    TableName *parents = arena_zeroed(arena, json_array_size(list) + 1, sizeof *parents);
    for (size_t i = 0; i < json_array_size(list); i++)
        parents[i] = tree_table_name(json_array_get(list, i));
    const TableName name = tree_table_name(tree);
    return (Table){.oid = (uint32_t)tree_int(tree, "oid"),
                   .schema = name.schema,
                   .name = name.name,
                   .parents = parents,
                   .parent_count = json_array_size(list),
                   .outline = (json_t *)tree};
}

bool rule_set_has_transforms(const RuleSet *rules)
{
    return rules->transform_count > 0;
}

const Transform *rule_set_find_transform(const RuleSet *rules, TransformKind kind, const char *database,
                                         const Table *table, const char *column)
{
    for (size_t i = 0; i < rules->transform_count; i++) {
        const Transform *transform = &rules->transforms[i].transform;
        if (transform->kind == kind && pattern_matches(&transform->pattern, database, table) &&
            (!column || glob_matches_name(transform->column, column)))
            return transform;
    }
    return NULL;
}

const char *rule_set_target_schema(const RuleSet *rules, const char *database, const char *schema)
{
    const Transform *rename =
        rule_set_find_transform(rules, TRANSFORM_RENAME_SCHEMA, database, &(Table){.schema = schema, .name = ""}, NULL);
    return rename ? rename->name : schema;
}

TableName rule_set_target_name(const RuleSet *rules, const char *database, TableName name)
{
    const Transform *rename = rule_set_find_transform(rules, TRANSFORM_RENAME_TABLE, database,
                                                      &(Table){.schema = name.schema, .name = name.name}, NULL);
    return (TableName){
        .schema = rename && rename->schema ? rename->schema : rule_set_target_schema(rules, database, name.schema),
        .name = rename ? rename->name : name.name,
    };
}

TableName rule_set_target_sequence(const RuleSet *rules, const char *database, TableName name, const TableName *owner)
{
    TableName target = rule_set_target_name(rules, database, name);
    if (owner)
        target.schema = rule_set_target_name(rules, database, *owner).schema;
    return target;
}

const char *rule_set_column_name(const RuleSet *rules, const char *database, const Table *table, const char *column)
{
    if (rule_set_find_transform(rules, TRANSFORM_DROP_COLUMN, database, table, column))
        return NULL;
    const Transform *rename = rule_set_find_transform(rules, TRANSFORM_RENAME_COLUMN, database, table, column);
    return rename ? rename->name : column;
}
