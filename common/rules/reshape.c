#include "common/rules/reshape.h"

enum {
    FIRST_ADDED_NUMBER = 2000 /* past any attnum */
};

void tree_set_table_name(json_t *tree, TableName name)
{
    /* Either name may be the tree's own, so both are copied before one is replaced. */
    json_t *schema = tree_string(name.schema);
    tree_set_text(tree, "name", name.name);
    tree_set(tree, "schema", schema);
}

static bool is_one_of(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

static bool rename_member(const Renamer *renamer, json_t *tree, const char *key)
{
    const char *name = rule_set_column_name(renamer->rules, renamer->database, renamer->table, tree_text(tree, key));
    if (name)
        tree_set_text(tree, key, name);
    return name != NULL;
}

static bool rename_sql(const Renamer *renamer, json_t *tree, const char *key, bool has_columns)
{
    Renamer inner = *renamer;
    inner.table = has_columns ? renamer->table : NULL;
    const char *sql = reshape_sql(&inner, tree_text(tree, key));
    if (sql)
        tree_set_text(tree, key, sql);
    return sql != NULL;
}

static bool rename_members(const Renamer *renamer, json_t *tree)
{
    static const char *const TYPE_KEYS[] = {"type", "base_type", "subtype", "collation", "arguments", NULL};
    const char *key;
    json_t *member;
    bool kept = true;
    json_object_foreach(tree, key, member) {
        if (!json_is_string(member))
            kept = reshape_object(renamer, member) && kept;
        else if (strcmp(key, "sql") == 0 || is_one_of(key, TYPE_KEYS))
            kept = rename_sql(renamer, tree, key, strcmp(key, "sql") == 0) && kept;
    }
    return kept;
}

/* Definitions are told apart by their members: a schema makes an object, a number a column, and a table the scope of
 * the columns beside it. */
bool reshape_object(const Renamer *renamer, json_t *tree)
{
    bool kept = true;
    for (size_t i = 0; i < json_array_size(tree); i++)
        kept = reshape_object(renamer, json_array_get(tree, i)) && kept;
    if (!json_is_object(tree))
        return kept;

    Renamer inner = *renamer;
    json_t *reference = json_deep_copy(json_object_get(tree, "table"));
    const Table table = table_outline(reference, renamer->arena);
    if (reference)
        inner.table = &table;
    const char *column_key = tree_text(tree, "column") ? "column" : "name";
    if (inner.table && tree_int(tree, "number") && tree_text(tree, column_key))
        kept = rename_member(&inner, tree, column_key);
    kept = rename_members(&inner, tree) && kept;

    const json_t *owner =
        reference ? json_object_get(tree, "table") : json_object_get(json_object_get(tree, "owner"), "table");
    if (tree_text(tree, "schema"))
        tree_set_table_name(tree, rule_set_target_name(renamer->rules, renamer->database, tree_table_name(tree)));
    if (tree_text(tree, "schema") && owner)
        tree_set_text(tree, "schema", tree_text_or_empty(owner, "schema"));
    json_decref(reference);
    return kept;
}

static json_t *added_column(const Transform *transform, size_t index)
{
    json_t *column = json_object();
    tree_set_text(column, "name", transform->name);
    tree_set_int(column, "number", FIRST_ADDED_NUMBER + (int64_t)index);
    tree_set_text(column, "type", transform->type->name);
    tree_set_int(column, "type_oid", transform->type->oid);
    tree_set_int(column, "base_type_oid", transform->type->oid);
    tree_set_int(column, "typmod", -1);
    tree_set_bool(column, "added", true);
    return column;
}

static void clear_flag(json_t *columns, const char *flag)
{
    for (size_t i = 0; i < json_array_size(columns); i++)
        json_object_del(json_array_get(columns, i), flag);
}

/* What is left of a key is no key. */
static void keep_columns(const Renamer *renamer, const json_t *source, json_t *kept, PlannedColumn *planned,
                         const char **lost_key)
{
    bool lost_primary_key = false;
    for (size_t i = 0; i < json_array_size(source); i++) {
        const json_t *column = json_array_get(source, i);
        const char *name = tree_text_or_empty(column, "name");
        if (!rule_set_column_name(renamer->rules, renamer->database, renamer->table, name)) {
            lost_primary_key = lost_primary_key || tree_bool(column, "primary_key");
            *lost_key = tree_bool(column, "replica_key") ? name : *lost_key;
            continue;
        }
        json_t *copy = json_deep_copy(column);
        if (!reshape_object(renamer, copy)) {
            /* It is made from a dropped column, so its values have to be carried instead. */
            json_object_del(copy, "default");
            json_object_del(copy, "generated");
        }
        tree_set_text(copy, "name", rule_set_column_name(renamer->rules, renamer->database, renamer->table, name));
        planned[json_array_size(kept)] = (PlannedColumn){.origin = ORIGIN_COLUMN, .source_index = i};
        json_array_append_new(kept, copy);
    }
    if (lost_primary_key)
        clear_flag(kept, "primary_key");
    if (*lost_key)
        clear_flag(kept, "replica_key");
}

static void add_columns(const Renamer *renamer, json_t *columns, PlannedColumn *planned)
{
    for (size_t i = 0; i < renamer->rules->transform_count; i++) {
        const Transform *transform = &renamer->rules->transforms[i].transform;
        if (transform->kind != TRANSFORM_ADD_COLUMN ||
            !pattern_matches(&transform->pattern, renamer->database, renamer->table))
            continue;
        planned[json_array_size(columns)] = transform->added;
        json_array_append_new(columns, added_column(transform, i));
    }
}

static bool check_names_differ(const Table *table, const json_t *columns, Error *error)
{
    json_t *seen = json_object();
    const char *repeated = NULL;
    for (size_t i = 0; !repeated && i < json_array_size(columns); i++) {
        const char *name = tree_text_or_empty(json_array_get(columns, i), "name");
        repeated = json_object_get(seen, name) ? name : NULL;
        json_object_set_new_nocheck(seen, name, json_true());
    }
    json_decref(seen);
    return !repeated || error_set(error, ERROR_CONFIG, "Rename or drop one of them with another transformation.",
                                  "the transformations give table \"%s.%s\" two columns named \"%s\"", table->schema,
                                  table->name, repeated);
}

static json_t *source_names(json_t *source)
{
    json_t *names = json_object();
    tree_set_table_name(names, tree_table_name(source));
    if (json_object_get(source, "parents"))
        json_object_set(names, "parents", json_object_get(source, "parents"));
    return names;
}

static bool drops_a_column(const Renamer *renamer, const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (!rule_set_column_name(renamer->rules, renamer->database, renamer->table,
                                  tree_text_or_empty(json_array_get(columns, i), "name")))
            return true;
    return false;
}

/* A bound holds values of the parent's key, so it goes if that key needs a dropped column, or may. */
static void reshape_bound(const Renamer *renamer, const json_t *source, json_t *tree)
{
    json_t *key = json_deep_copy(json_object_get(source, "parent_key"));
    const json_t *keys = json_object_get(key, "keys");
    bool is_read = true;
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *expression = json_object_get(json_array_get(keys, i), "expression");
        is_read &= !expression || tree_text(expression, "sql");
    }
    if (!reshape_object(renamer, key) || (!is_read && drops_a_column(renamer, source)))
        json_object_del(tree, "partition_bound");
    else if (key)
        json_object_set(tree, "parent_key", key);
    json_decref(key);
}

static json_t *transformed_table(const Renamer *renamer, json_t *source, PlannedColumn *planned, const char **lost_key)
{
    json_t *tree = json_deep_copy(source);
    json_object_del(tree, "source"); /* from an earlier hop */
    json_object_del(tree, "columns");
    json_object_del(tree, "parent_key");
    if (!reshape_object(renamer, tree))
        json_object_del(tree, "partition_key");
    reshape_bound(renamer, source, tree);
    json_t *columns = tree_array(tree, "columns");
    keep_columns(renamer, json_object_get(source, "columns"), columns, planned, lost_key);
    add_columns(renamer, columns, planned);
    if (json_array_size(columns) == 0 && !json_object_get(source, "columns"))
        json_object_del(tree, "columns");
    return tree;
}

PlannedColumn *reshape_plain_columns(size_t count, size_t spare, Arena *arena)
{
    PlannedColumn *planned = arena_zeroed(arena, count + spare + 1, sizeof *planned);
    for (size_t i = 0; i < count; i++)
        planned[i].source_index = i;
    return planned;
}

bool reshape_table(const RuleSet *rules, const char *database, json_t *source, Arena *arena, Reshaped *reshaped,
                   Error *error)
{
    const size_t count = json_array_size(json_object_get(source, "columns"));
    PlannedColumn *planned = reshape_plain_columns(count, rules->transform_count, arena);
    *reshaped = (Reshaped){.columns = planned};

    const Table table = table_outline(source, arena);
    const Renamer renamer = {.rules = rules, .database = database, .table = &table, .arena = arena};
    json_t *tree = rules->transform_count > 0 || json_object_get(source, "source")
                       ? transformed_table(&renamer, source, planned, &reshaped->lost_key)
                       : NULL;
    if (!tree || json_equal(tree, source)) {
        json_decref(tree);
        reshaped->tree = json_incref(source);
        return true;
    }
    if (!check_names_differ(&table, json_object_get(tree, "columns"), error)) {
        json_decref(tree);
        return false;
    }
    tree_set(tree, "source", source_names(source));
    reshaped->tree = tree;
    return true;
}
