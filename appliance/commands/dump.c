#include "apply/load/dump.h"
#include "appliance/context.h"
#include "apply/postgres/settings.h"
#include "common/rules/settings.h"
#include "common/rules/upstream.h"

#include <stdlib.h>

static bool dump_with(const Arguments *arguments, const char *source, const RuleSet *rules, const char *database,
                      Error *error)
{
    DumpRequest request = {
        .source = source,
        .selection = {.rules = rules, .database = database},
        .with_schema = !arguments_flag(arguments, "data-only"),
        .with_rows = !arguments_flag(arguments, "schema-only"),
        .pg_dump = arguments_value(arguments, "pg-dump"),
    };
    if (!request.with_schema && !request.with_rows)
        return error_set(error, ERROR_CONFIG, "Leave one of them out.",
                         "--schema-only and --data-only cannot go together");
    Arena arena = {0};
    const bool dumped =
        selection_read_patterns(&request.selection, arguments, &arena, error) && dump_write(&request, error);
    arena_free(&arena);
    return dumped;
}

static int dump_apply(const Home *home, const Arguments *arguments, Error *error)
{
    const Section *section = home_section(home, "apply", arguments_operand(arguments, 0), error);
    if (!section)
        return command_fail(error);
    ApplySettings settings;
    const bool dumped = apply_settings_load(home->path.text, section, &settings, error) &&
                        inventory_check_source(&settings, error) &&
                        upstream_attach(settings.home, home->config, settings.name, settings.rules, error) &&
                        dump_with(arguments, settings.source, settings.rules, settings.database, error);
    apply_settings_free(&settings);
    return command_result(dumped, error);
}

/* Rules can name the database, which a connection string need not. */
static bool find_database(const char *source, char **database, Error *error)
{
    PGconn *connection = NULL;
    const bool found = pg_conninfo_check(source, error) && pg_connect(source, "source", &connection, error) &&
                       pg_query_value(connection, "select current_database()", PG_NO_PARAMETERS, database, error);
    PQfinish(connection);
    return found;
}

static bool dump_source(const Arguments *arguments, const char *source, Error *error)
{
    RuleSet *rules = NULL;
    char *database = NULL;
    const bool dumped = rule_set_from_arguments(arguments, &rules, error) && find_database(source, &database, error) &&
                        dump_with(arguments, source, rules, database, error);
    free(database);
    rule_set_free(rules);
    return dumped;
}

static int run_dump(const Arguments *arguments, Error *error)
{
    const char *source = arguments_value(arguments, "source");
    const bool has_rules = arguments_value(arguments, "include") || arguments_value(arguments, "exclude") ||
                           arguments_value(arguments, "transform");
    if (source && !arguments_operand(arguments, 0))
        return command_result(dump_source(arguments, source, error), error);
    if (!source && arguments_operand(arguments, 0) && !has_rules)
        return home_run(arguments, dump_apply, error);
    error_set(error, ERROR_CONFIG, "An apply brings its own source and rules; --table narrows those.",
              "dump needs either an apply's name, or --source with any --include, --exclude and --transform");
    return command_fail(error);
}

static const Command DUMP = {
    .name = "dump",
    .operands = "[NAME]",
    .max_operands = 1,
    .summary = "print the DDL and the rows that pass some rules, as SQL",
    .description =
        "Everything comes from one snapshot of the source, whose SCN heads the script. NAME is an apply, whose "
        "source, rules and transformations are used; --source needs no home. psql runs the script as one "
        "transaction. Owners and grants are left out.",
    .example = "placer dump --source 'host=db1 dbname=app' --include \"sales.orders where region = 'north'\"",
    .options =
        (const Option[]){
            {.name = "source", .value = "CONNINFO", .help = "the database to read, in place of an apply's"},
            OPTION_INCLUDE,
            OPTION_EXCLUDE,
            OPTION_TRANSFORM,
            OPTION_TABLE,
            {.name = "schema-only", .help = "no rows"},
            {.name = "data-only",
             .help = "no DDL; the script then fires no triggers, and moves sequences only forward"},
            {.name = "pg-dump", .value = "PROGRAM", .help = "the pg_dump that reads the DDL (default: one new enough)"},
            {0},
        },
    .run = run_dump,
};
REGISTER_COMMAND(DUMP);
