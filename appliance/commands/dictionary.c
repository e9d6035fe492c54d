#include "appliance/context.h"
#include "apply/subscriber/range.h"
#include "common/base/text.h"
#include "common/cli/grid.h"
#include "common/json/print.h"
#include "common/queue/search.h"
#include "dict/history.h"

#include <stdio.h>

static bool read_moment(const Home *home, const Arguments *arguments, Scn *at, Error *error)
{
    const char *text = arguments_value(arguments, "at");
    Timestamp time = 0;
    if (!text)
        return true;
    if (arguments_flag(arguments, "history"))
        return error_set(error, ERROR_CONFIG, "Leave one of them out.", "--at and --history cannot go together");
    if (!range_parse_bound("--at", text, at, &time, error) ||
        (time != 0 && !queue_find_time(home->path.text, time + 1, at, error)))
        return false;
    return *at != 0 ||
           error_set(error, ERROR_FAILED, "\"placer dictionary list --history\" shows the oldest definitions.",
                     "the queue holds no commit at or before %s", text);
}

/* A bare name is that of a table in any schema. */
static bool read_pattern(const char *text, Arena *arena, Pattern *pattern, Error *error)
{
    return pattern_parse_text(text, "the table", arena, pattern, error) ||
           pattern_parse_text(arena_format(arena, "*.%s", text), "the table", arena, pattern, &(Error){0});
}

static bool find_tables(const Home *home, const Arguments *arguments, bool with_parts, json_t **tables, Error *error)
{
    const char *text = arguments_operand(arguments, 0);
    Arena arena = {0};
    Pattern pattern;
    HistoryQuery query = {&pattern, 0, arguments_flag(arguments, "history"), with_parts};
    const bool found = read_pattern(text ? text : "*.*", &arena, &pattern, error) &&
                       read_moment(home, arguments, &query.at, error) &&
                       history_find_tables(path_format("%s/dictionary", home->path.text).text, &query, tables, error);
    arena_free(&arena);
    return found;
}

static const char *kind_name(const json_t *table)
{
    switch (tree_text_or_empty(table, "kind")[0]) {
    case 'p':
        return "partitioned table";
    case 'm':
        return "materialized view";
    default:
        return tree_bool(table, "unlogged")        ? "unlogged table"
               : json_object_get(table, "parents") ? "partition"
                                                   : "table";
    }
}

/* How the log identifies the rows that are updated or deleted. */
static const char *identity_name(const json_t *table)
{
    const char identity = tree_text_or_empty(table, "identity")[0];
    const json_t *columns = json_object_get(table, "columns");
    if (identity == 'f')
        return "full";
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (tree_bool(json_array_get(columns, i), "replica_key"))
            return identity == 'i' ? "index" : "primary key";
    }
    return "none";
}

static void print_list(const json_t *entries)
{
    Grid grid = grid_new("DATABASE|TABLE|KIND|>COLUMNS|IDENTITY|SINCE|UNTIL");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const json_t *table = json_object_get(entry, "table");
        grid_add(&grid, "%s", tree_text_or_empty(entry, "database"));
        grid_add(&grid, "%s.%s", tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name"));
        grid_add(&grid, "%s", kind_name(table));
        grid_add(&grid, "%zu", json_array_size(json_object_get(table, "columns")));
        grid_add(&grid, "%s", identity_name(table));
        grid_add(&grid, "%s", tree_text_or_empty(entry, "since"));
        grid_add(&grid, "%s", tree_text(entry, "until") ? tree_text(entry, "until") : "-");
    }
    grid_print(&grid);
}

PRINTF_LIKE(1, 2) static void print_line(const char *format, ...)
{
    Buffer raw = {0};
    Buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    text_add_printable(&printable, buffer_text(&raw));
    puts(buffer_text(&printable));
    buffer_free(&raw);
    buffer_free(&printable);
}

/* Of an expression, a constraint or an index. */
static const char *readable_sql(const json_t *tree)
{
    const char *sql = tree_text(tree, "sql") ? tree_text(tree, "sql") : tree_text(tree, "text");
    return sql ? sql : "(not known)";
}

static void add_traits(Grid *grid, const json_t *column)
{
    const json_t *expression = json_object_get(column, "default");
    Buffer traits = {0};
    if (tree_text(column, "collation"))
        buffer_format(&traits, " collate %s", tree_text(column, "collation"));
    if (tree_bool(column, "not_null"))
        buffer_add_text(&traits, " not null");
    if (tree_text(column, "identity"))
        buffer_add_text(&traits, " identity");
    if (expression)
        buffer_format(&traits, " %s %s", tree_text(column, "generated") ? "generated as" : "default",
                      readable_sql(expression));
    grid_add(grid, "%s", traits.size > 0 ? buffer_text(&traits) + 1 : "");
    buffer_free(&traits);
}

static void print_parts(const json_t *entry, const char *list, const char *word)
{
    const json_t *parts = json_object_get(entry, list);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *sql = tree_text(part, "sql");
        print_line("%s%s %s%s%s", tree_bool(part, "unique") ? "unique " : "", word, tree_text_or_empty(part, "name"),
                   sql ? ": " : "", sql ? sql : "");
    }
}

static void print_table(const json_t *entry)
{
    const json_t *table = json_object_get(entry, "table");
    const json_t *columns = json_object_get(table, "columns");
    const json_t *parent = json_array_get(json_object_get(table, "parents"), 0);
    const char *until = tree_text(entry, "until");
    print_line("%s %s.%s.%s, from %s%s%s", kind_name(table), tree_text_or_empty(entry, "database"),
               tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name"),
               tree_text_or_empty(entry, "since"), until ? " until " : "", until ? until : "");
    Grid grid = grid_new("COLUMN|TYPE|DETAILS");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        grid_add(&grid, "%s", tree_text_or_empty(json_array_get(columns, i), "name"));
        grid_add(&grid, "%s", tree_text_or_empty(json_array_get(columns, i), "type"));
        add_traits(&grid, json_array_get(columns, i));
    }
    grid_print(&grid);
    print_line("replica identity: %s", identity_name(table));
    if (parent)
        print_line("partition of %s.%s %s", tree_text_or_empty(parent, "schema"), tree_text_or_empty(parent, "name"),
                   tree_text_or_empty(table, "partition_bound"));
    print_parts(entry, "constraints", "constraint");
    print_parts(entry, "indexes", "index");
    print_parts(entry, "triggers", "trigger");
    print_parts(entry, "rules", "rule");
    print_parts(entry, "policies", "policy");
}

static int list(const Home *home, const Arguments *arguments, Error *error)
{
    json_t *entries = NULL;
    if (!find_tables(home, arguments, false, &entries, error))
        return command_fail(error);
    if (arguments_flag(arguments, "json"))
        json_print(entries);
    else
        print_list(entries);
    json_decref(entries);
    return EXIT_DONE;
}

static int show(const Home *home, const Arguments *arguments, Error *error)
{
    json_t *entries = NULL;
    if (!find_tables(home, arguments, true, &entries, error))
        return command_fail(error);
    const size_t count = json_array_size(entries);
    if (count == 0)
        error_set(error, ERROR_FAILED, "\"placer dictionary list --history\" shows every table that it has known.",
                  "the dictionary has no table \"%s\"%s", arguments_operand(arguments, 0),
                  arguments_value(arguments, "at") ? " at that point" : "");
    else if (arguments_flag(arguments, "json"))
        json_print(entries);
    for (size_t i = 0; !arguments_flag(arguments, "json") && i < count; i++) {
        fputs(i > 0 ? "\n" : "", stdout);
        print_table(json_array_get(entries, i));
    }
    json_decref(entries);
    return command_result(count > 0, error);
}

static int run_list(const Arguments *arguments, Error *error)
{
    return home_run(arguments, list, error);
}

static int run_show(const Arguments *arguments, Error *error)
{
    return home_run(arguments, show, error);
}

static const Option OPTIONS[] = {
    {.name = "at", .value = "SCN|TIME", .help = "as they were then, and not as capture last saw them"},
    {.name = "history", .help = "every kept version, oldest first, also of tables that were renamed or dropped"},
    OPTION_JSON,
    {0},
};

static const Command LIST = {
    .name = "dictionary list",
    .operands = "[PATTERN]",
    .max_operands = 1,
    .summary = "list the tables that capture knows",
    .description = "PATTERN is [[database.]schema.]table, with * and ?. Under IDENTITY, \"none\" means that the log "
                   "does not say which row an update or delete changed.",
    .example = "placer dictionary list 'sales.*' --at 0/16B3748",
    .options = OPTIONS,
    .run = run_list,
};
REGISTER_COMMAND(LIST);

static const Command SHOW = {
    .name = "dictionary show",
    .operands = "TABLE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "show a table's columns, constraints and indexes, now or in the past",
    .description = "TABLE is [[database.]schema.]table, with * and ?. The source is not asked.",
    .example = "placer dictionary show public.orders --at '2026-01-05 14:05'",
    .options = OPTIONS,
    .run = run_show,
};
REGISTER_COMMAND(SHOW);
