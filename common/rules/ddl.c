#include "common/rules/ddl.h"

#include "common/base/text.h"
#include "common/pg/own_objects.h"
#include "common/rules/moves.h"
#include "common/rules/reshape.h"

typedef struct {
    const RuleSet *rules;
    const char *database;
    const char *tag;
    Arena arena;
} Scope;

static Scope scope_of(const RuleSet *rules, const Entry *entry)
{
    return (Scope){.rules = rules, .database = entry->transaction->database, .tag = entry->transaction->tag};
}

/* The table that an index, constraint, trigger or sequence belongs to; NULL if none. */
static const json_t *owning_table(const json_t *tree)
{
    const json_t *table = json_object_get(tree, "table");
    return table ? table : json_object_get(json_object_get(tree, "owner"), "table");
}

static bool table_passes(Scope *scope, const json_t *tree)
{
    const Table table = table_outline(tree, &scope->arena);
    rule_set_note_table(scope->rules, scope->database, &table);
    return rule_set_passes(scope->rules, scope->database, &table, OPERATION_DDL, scope->tag);
}

static bool table_is_included(Scope *scope, const json_t *tree)
{
    const Table table = table_outline(tree, &scope->arena);
    return rule_set_includes_table(scope->rules, scope->database, &table);
}

static bool object_passes(Scope *scope, const char *kind, const json_t *tree)
{
    if (!json_is_object(tree))
        return false;
    const json_t *referenced = json_object_get(json_object_get(tree, "references"), "table");
    if (referenced && !table_is_included(scope, referenced))
        return false;
    if (owning_table(tree))
        return table_passes(scope, owning_table(tree));
    if (text_equal(kind, "table") || text_equal(kind, "view") || text_equal(kind, "sequence"))
        return table_passes(scope, tree);
    const TableName name =
        text_equal(kind, "schema") ? (TableName){tree_text_or_empty(tree, "name"), ""} : tree_table_name(tree);
    return rule_set_passes_schema_object(scope->rules, scope->database, name, scope->tag);
}

static bool change_passes(Scope *scope, const json_t *change)
{
    const char *kind = tree_text(change, "kind");
    return object_passes(scope, kind, json_object_get(change, "before")) ||
           object_passes(scope, kind, json_object_get(change, "after"));
}

/* Replaces one side of a change: with null, if the object needs a dropped column. */
static bool transform_side(Scope *scope, json_t *change, const char *side, Error *error)
{
    json_t *tree = json_object_get(change, side);
    const char *kind = tree_text(change, "kind");
    if (!json_is_object(tree))
        return true;
    if (text_equal(kind, "table")) {
        Reshaped reshaped;
        if (!reshape_table(scope->rules, scope->database, tree, &scope->arena, &reshaped, error))
            return false;
        tree_set(change, side, reshaped.tree);
        return true;
    }

    json_t *copy = json_deep_copy(tree);
    tree_set(change, side, copy);
    if (text_equal(kind, "schema"))
        tree_set_text(copy, "name",
                      rule_set_target_schema(scope->rules, scope->database, tree_text_or_empty(copy, "name")));
    else if (!reshape_object(&(Renamer){.rules = scope->rules, .database = scope->database, .arena = &scope->arena},
                             copy))
        tree_set(change, side, json_null());
    return true;
}

static bool pass_change(Scope *scope, json_t *change, json_t *changes, Error *error)
{
    if (own_change_is_placers(change))
        return true;
    /* A home further on must learn of these, whatever the rules say of DDL. */
    const bool lacks_rows = move_lacks_rows(scope->rules, scope->database, change);
    if (!lacks_rows && !change_passes(scope, change) && !move_drops_stale_copy(scope->rules, scope->database, change))
        return true;
    const json_t *before = json_object_get(change, "before");
    json_t *copy = json_copy(change);
    if (text_equal(tree_text(change, "kind"), "table") && json_is_object(before) &&
        json_is_object(json_object_get(change, "after")) && !table_is_included(scope, before))
        tree_set_bool(copy, "entered", true);
    if (lacks_rows)
        tree_set_bool(copy, "lacks_rows", true);
    if (move_leaves(scope->rules, scope->database, change))
        tree_set_bool(copy, "left", true);
    const bool valid = !rule_set_has_transforms(scope->rules) ||
                       (transform_side(scope, copy, "before", error) && transform_side(scope, copy, "after", error));
    if (valid && (json_is_object(json_object_get(copy, "before")) || json_is_object(json_object_get(copy, "after"))))
        json_array_append(changes, copy);
    json_decref(copy);
    return valid;
}

bool ddl_pass(const RuleSet *rules, const Entry *entry, json_t **detail, Error *error)
{
    Scope scope = scope_of(rules, entry);
    const json_t *all = json_object_get(entry->detail, "changes");
    json_t *changes = json_array();
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(all); i++)
        valid = pass_change(&scope, json_array_get(all, i), changes, error);

    *detail = NULL;
    const bool only_text = json_array_size(all) == 0;
    if (valid && (only_text ? rule_set_passes_schema_object(rules, scope.database, (TableName){"", ""}, scope.tag)
                            : json_array_size(changes) > 0)) {
        *detail = json_copy(entry->detail);
        json_object_set(*detail, "changes", changes);
    }
    json_decref(changes);
    arena_free(&scope.arena);
    return valid;
}

static const char *column_numbered(const json_t *table, int64_t number)
{
    const json_t *columns = json_object_get(table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (tree_int(json_array_get(columns, i), "number") == number)
            return tree_text(json_array_get(columns, i), "name");
    return NULL;
}

/* A column is often dropped because it is secret, so it must not start to flow under a new name. */
static bool check_still_dropped(Scope *scope, const json_t *before, const json_t *after, Error *error)
{
    const Table earlier = table_outline(before, &scope->arena);
    const Table later = table_outline(after, &scope->arena);
    const json_t *columns = json_object_get(before, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = tree_text_or_empty(json_array_get(columns, i), "name");
        const Transform *drop =
            rule_set_find_transform(scope->rules, TRANSFORM_DROP_COLUMN, scope->database, &earlier, name);
        const char *renamed = drop ? column_numbered(after, tree_int(json_array_get(columns, i), "number")) : NULL;
        if (renamed && rule_set_includes_table(scope->rules, scope->database, &later) &&
            rule_set_column_name(scope->rules, scope->database, &later, renamed))
            return error_set(error, ERROR_FAILED,
                             "Add a \"drop column\" transformation for the new name, and keep the old one.",
                             "%s: dropped column \"%s.%s.%s\" was renamed to \"%s.%s.%s\" on the source",
                             drop->location, earlier.schema, earlier.name, name, later.schema, later.name, renamed);
    }
    return true;
}

bool ddl_check_dropped_columns(const RuleSet *rules, const Entry *entry, Error *error)
{
    Scope scope = scope_of(rules, entry);
    const json_t *changes = json_object_get(entry->detail, "changes");
    bool valid = true;
    for (size_t i = 0; valid && rule_set_has_transforms(rules) && i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        if (text_equal(tree_text(change, "kind"), "table"))
            valid =
                check_still_dropped(&scope, json_object_get(change, "before"), json_object_get(change, "after"), error);
    }
    arena_free(&scope.arena);
    return valid;
}

json_t *sequence_pass(const RuleSet *rules, const Entry *entry)
{
    Scope scope = scope_of(rules, entry);
    const json_t *table = owning_table(entry->detail);
    const Table owner = table_outline(table, &scope.arena);
    const bool included =
        rule_set_includes_sequence(rules, scope.database, tree_table_name(entry->detail), table ? &owner : NULL);
    if (!included || !rule_set_has_transforms(rules)) {
        arena_free(&scope.arena);
        return included ? json_incref(entry->detail) : NULL;
    }

    json_t *detail = json_deep_copy(entry->detail);
    if (!reshape_object(&(Renamer){.rules = rules, .database = scope.database, .arena = &scope.arena}, detail)) {
        json_decref(detail);
        detail = NULL;
    }
    arena_free(&scope.arena);
    return detail;
}
