#include "common/rules/derived.h"

#include "common/pg/sql.h"
#include "common/rules/reshape.h"

typedef struct {
    const RuleSet *rules;
    const char *database;
    const Table *table;
    const json_t *catalog;
    Arena arena;
} Search;

/* Each of the functions that find an origin gives words for the message, or NULL if nothing dropped goes in. */
static const char *dropped_in(Search *search, const json_t *reference, const char *column)
{
    const Table table = table_outline(reference, &search->arena);
    if (!rule_set_find_transform(search->rules, TRANSFORM_DROP_COLUMN, search->database, &table, column))
        return NULL;
    return arena_format(&search->arena, "dropped column \"%s\" of \"%s.%s\"", column, table.schema, table.name);
}

static const json_t *catalog_member(const Search *search, const char *key)
{
    return json_object_get(json_object_get(search->catalog, key), oid_key_text(search->table->oid).text);
}

/* Which of a view's columns is made from which is not known, so this holds for all of them. */
static const char *view_origin(Search *search)
{
    const json_t *reads = catalog_member(search, "views");
    const char *origin = reads ? NULL : "a dropped column, for all that an earlier release recorded";
    for (size_t i = 0; !origin && i < json_array_size(reads); i++) {
        const json_t *read = json_array_get(reads, i);
        const json_t *columns = json_object_get(read, "columns");
        for (size_t j = 0; !origin && j < json_array_size(columns); j++)
            origin = dropped_in(search, json_object_get(read, "table"),
                                tree_text_or_empty(json_array_get(columns, j), "name"));
    }
    return origin;
}

static const char *inherited_origin(Search *search, const char *column)
{
    const json_t *ancestors = catalog_member(search, "ancestors");
    if (!ancestors)
        ancestors = json_object_get(table_tree(search->table), "inherits");
    const char *origin = NULL;
    for (size_t i = 0; !origin && i < json_array_size(ancestors); i++)
        origin = dropped_in(search, json_array_get(ancestors, i), column);
    return origin;
}

static bool is_named_by(const Search *search, TransformKind kind, const char *column)
{
    return rule_set_find_transform(search->rules, kind, search->database, search->table, column) != NULL;
}

static const char *generated_origin(Search *search, const json_t *expression)
{
    const char *sql = tree_text(expression, tree_text(expression, "sql") ? "sql" : "text");
    const Renamer renamer = {
        .rules = search->rules, .database = search->database, .table = search->table, .arena = &search->arena};
    if (sql)
        return reshape_sql(&renamer, sql) ? NULL : "a dropped column";
    for (size_t i = 0; i < search->table->column_count; i++)
        if (is_named_by(search, TRANSFORM_DROP_COLUMN, search->table->columns[i].name))
            return "a dropped column, by an expression that placer cannot read";
    return NULL;
}

static bool refuse(Search *search, const char *column, const char *origin, Error *error)
{
    const Table *table = search->table;
    Buffer name = {0};
    sql_format(&name, "%I.%I", table->schema, table->name);
    const char *relation = buffer_text(&name);
    if (table->kind == 'm') {
        error_set(error, ERROR_CONFIG, NULL, "materialized view \"%s.%s\" may reveal %s", table->schema, table->name,
                  origin);
        error_hint(
            error,
            "Add `exclude = %s`. Or drop those of its columns that would, and add `transform = keep column %s.*`.",
            relation, relation);
    } else {
        error_set(error, ERROR_CONFIG, NULL, "column \"%s\" of \"%s.%s\" may reveal %s", column, table->schema,
                  table->name, origin);
        sql_format(&name, ".%I", column);
        error_hint(error, "Add `transform = drop column %s`. If its values may be seen, write `keep` for `drop`.",
                   buffer_text(&name));
    }
    buffer_free(&name);
    return false;
}

static bool drops_columns(const RuleSet *rules)
{
    for (size_t i = 0; i < rules->transform_count; i++)
        if (rules->transforms[i].transform.kind == TRANSFORM_DROP_COLUMN)
            return true;
    return false;
}

bool derived_check(const RuleSet *rules, const char *database, const Table *table, Error *error)
{
    if (!drops_columns(rules))
        return true;
    Search search = {rules, database, table, rule_set_catalog(rules, database, table), {0}};
    json_t *columns = encoded_decode(encoded_member(table->encoded, "columns"));
    const char *of_view = table->kind == 'm' ? view_origin(&search) : NULL;
    bool safe = true;
    for (size_t i = 0; safe && i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        if (is_named_by(&search, TRANSFORM_DROP_COLUMN, column->name) ||
            is_named_by(&search, TRANSFORM_KEEP_COLUMN, column->name))
            continue;
        const char *origin = of_view ? of_view : inherited_origin(&search, column->name);
        if (!origin && column->generated)
            origin = generated_origin(&search, json_object_get(json_array_get(columns, i), "default"));
        safe = !origin || refuse(&search, column->name, origin, error);
    }
    json_decref(columns);
    arena_free(&search.arena);
    return safe;
}
