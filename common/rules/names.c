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
    return rules->transform_count > 0 || (rules->upstream && rule_set_has_transforms(rules->upstream));
}

const RuleSet *rule_set_last_hop(const RuleSet *rules)
{
    return rules->upstream ? rules->last_hop : rules;
}

Table rule_set_queued_table(const RuleSet *rules, const char *database, const Table *table, Arena *arena)
{
    /* It is made on demand and freed with the table, so a copy must not be the first to ask. */
    if (table->parent_count > 0)
        (void)table_tree(table);
    if (!rules->upstream || !rule_set_has_transforms(rules->upstream))
        return *table;
    TableName *parents = arena_zeroed(arena, table->parent_count + 1, sizeof *parents);
    for (size_t i = 0; i < table->parent_count; i++)
        parents[i] = rule_set_target_name(rules->upstream, database, table->parents[i]);
    const TableName name = rule_set_target_name(rules->upstream, database, (TableName){table->schema, table->name});
    return (Table){.oid = table->oid,
                   .schema = name.schema,
                   .name = name.name,
                   .parents = parents,
                   .parent_count = table->parent_count,
                   .outline = table->parent_count > 0 ? table_tree(table) : NULL};
}

const json_t *rule_set_catalog(const RuleSet *rules, const char *database, const Table *table)
{
    const json_t *own = json_object_get(table_tree(table), "catalog");
    return own || !database ? own : json_object_get(rules->catalogs, database);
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

static const char *renamed_schema(const RuleSet *rules, const char *database, const char *schema)
{
    const Transform *rename =
        rule_set_find_transform(rules, TRANSFORM_RENAME_SCHEMA, database, &(Table){.schema = schema, .name = ""}, NULL);
    return rename ? rename->name : schema;
}

const char *rule_set_target_schema(const RuleSet *rules, const char *database, const char *schema)
{
    return renamed_schema(rules, database,
                          rules->upstream ? rule_set_target_schema(rules->upstream, database, schema) : schema);
}

TableName rule_set_target_name(const RuleSet *rules, const char *database, TableName name)
{
    if (rules->upstream)
        name = rule_set_target_name(rules->upstream, database, name);
    const Transform *rename = rule_set_find_transform(rules, TRANSFORM_RENAME_TABLE, database,
                                                      &(Table){.schema = name.schema, .name = name.name}, NULL);
    return (TableName){
        .schema = rename && rename->schema ? rename->schema : renamed_schema(rules, database, name.schema),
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

static const char *renamed_column(const RuleSet *rules, const char *database, const Table *table, const char *column)
{
    if (!column || rule_set_find_transform(rules, TRANSFORM_DROP_COLUMN, database, table, column))
        return NULL;
    const Transform *rename = rule_set_find_transform(rules, TRANSFORM_RENAME_COLUMN, database, table, column);
    return rename ? rename->name : column;
}

const char *rule_set_column_name(const RuleSet *rules, const char *database, const Table *table, const char *column)
{
    if (!rules->upstream)
        return renamed_column(rules, database, table, column);
    Arena arena = {0};
    const Table queued = rule_set_queued_table(rules, database, table, &arena);
    const char *name =
        renamed_column(rules, database, &queued, rule_set_column_name(rules->upstream, database, table, column));
    arena_free(&arena);
    return name;
}
