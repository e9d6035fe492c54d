#include "common/rules/derived.h"

#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/rules/reshape.h"
#include "common/rules/subset.h"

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
    const json_t *reads = rule_set_view_reads(search->rules, search->database, search->table);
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

/* Whether some rows of some table could be kept from the consumer. */
static bool leaves_rows_out(const RuleSet *rules, const char *database)
{
    bool includes_all = !rules->has_includes;
    for (size_t i = 0; i < rules->line_count; i++) {
        const RuleLine *line = &rules->lines[i];
        const Pattern *pattern = &line->rule.pattern;
        if (!pattern_matches_database(pattern, database))
            continue;
        if (line->excludes && rule_applies(line, OPERATION_INSERT, NULL))
            return true;
        includes_all |= !line->excludes && (line->rule.operations & OPERATIONS_ROW) && !line->rule.condition &&
                        text_equal(pattern->schema, "*") && text_equal(pattern->table, "*");
    }
    return !includes_all;
}

static const char *hidden_rows_in(Search *search, const json_t *read)
{
    const json_t *function = json_object_get(read, "function");
    if (function)
        return arena_format(&search->arena, "rows that the rules leave out, through function \"%s.%s\"",
                            tree_text_or_empty(function, "schema"), tree_text_or_empty(function, "name"));
    const Table table = table_outline(json_object_get(read, "table"), &search->arena);
    const Subset *subset = subset_new(search->rules, search->database, &table, &search->arena);
    const Operation loaded = subset_load_operation(subset);
    if (loaded != 0 && subset_verdict(subset, loaded, NULL) == VERDICT_ALL)
        return NULL;
    return arena_format(&search->arena, "rows of \"%s.%s\" that the rules leave out", table.schema, table.name);
}

static bool check_view_rows(const RuleSet *rules, const char *database, const Table *view, Error *error)
{
    if (!leaves_rows_out(rules, database) || rule_set_names_exactly(rules, database, view))
        return true;
    Search search = {.rules = rules, .database = database, .table = view};
    const json_t *reads = rule_set_view_reads(rules, database, view);
    const char *origin = reads ? NULL : "rows that the rules leave out, for all that an earlier release recorded";
    for (size_t i = 0; !origin && i < json_array_size(reads); i++)
        origin = hidden_rows_in(&search, json_array_get(reads, i));
    if (origin) {
        Buffer name = {0};
        sql_format(&name, "%I.%I", view->schema, view->name);
        error_set(error, ERROR_CONFIG, NULL, "materialized view \"%s.%s\" may reveal %s", view->schema, view->name,
                  origin);
        /* The first include would otherwise leave all else out. */
        error_hint(error, "Add `exclude = %s`. If all its rows may be seen, add `include = %s`%s in place of that.",
                   buffer_text(&name), buffer_text(&name), rules->has_includes ? "" : " and `include = *.*`");
        buffer_free(&name);
    }
    arena_free(&search.arena);
    return !origin;
}

bool derived_check(const RuleSet *rules, const char *database, const Table *table, Error *error)
{
    if (table->kind == 'm' && !check_view_rows(rules, database, table, error))
        return false;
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
