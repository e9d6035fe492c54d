#include "apply/load/instantiate.h"

#include "appliance/context.h"
#include "appliance/service.h"
#include "apply/load/pool.h"
#include "common/home/consumer.h"
#include "common/rules/upstream.h"
#include "miner/repair/repair.h"

#include <unistd.h>

enum {
    LEAST_DEFAULT_JOBS = 2,
    MOST_DEFAULT_JOBS = 8,
};

/* The servers' processors cannot be counted from here, so this host's stand in for them. */
static uint64_t default_jobs(void)
{
    const long processors = sysconf(_SC_NPROCESSORS_ONLN);
    return processors < LEAST_DEFAULT_JOBS  ? LEAST_DEFAULT_JOBS
           : processors > MOST_DEFAULT_JOBS ? MOST_DEFAULT_JOBS
                                            : (uint64_t)processors;
}

static bool refuse_together(const Arguments *arguments, const char *first, const char *second, Error *error)
{
    const bool has_second = arguments_flag(arguments, second) || arguments_value(arguments, second);
    return !arguments_flag(arguments, first) || !has_second ||
           error_set(error, ERROR_CONFIG, "Leave one of them out.", "--%s does not go with --%s", second, first);
}

static bool start_without_copy(const ApplySettings *settings, const Arguments *arguments, Error *error)
{
    static const char *const COPY_OPTIONS[] = {"table", "reload", "append", "dry-run"};
    for (size_t index = 0; index < LENGTH_OF(COPY_OPTIONS); index++) {
        if (!refuse_together(arguments, "no-copy", COPY_OPTIONS[index], error))
            return false;
    }
    const char *text = arguments_value(arguments, "at");
    Scn at = 0;
    if (text && (!scn_parse(text, &at) || at == 0))
        return error_set(error, ERROR_CONFIG, "Write it as PostgreSQL writes an LSN: 0/16B3748.",
                         "--at \"%s\" is not an SCN", text);
    return instantiate_without_copy(settings, at, error);
}

static bool start_by_copy(const ApplySettings *settings, const Arguments *arguments, Error *error)
{
    uint64_t jobs = default_jobs();
    if (!arguments_number(arguments, "jobs", &jobs, error))
        return false;
    if (jobs < 1 || jobs > POOL_MAX_WORKERS)
        return error_set(error, ERROR_CONFIG, NULL, "--jobs must be between 1 and %d", POOL_MAX_WORKERS);
    if (arguments_value(arguments, "at"))
        return error_set(error, ERROR_CONFIG, "A copy is always of the source as it is now.", "--at needs --no-copy");
    LoadRequest request = {
        .settings = settings,
        .reload = arguments_flag(arguments, "reload"),
        .append = arguments_flag(arguments, "append"),
        .dry_run = arguments_flag(arguments, "dry-run"),
        .jobs = (size_t)jobs,
        .arguments = arguments,
        .pg_dump = arguments_value(arguments, "pg-dump"),
    };
    if (request.reload && !request.dry_run &&
        !arguments_confirm(arguments, error, "Discard the rows that the target of \"%s\" has in %s?", settings->name,
                           arguments_value(arguments, "table") ? "those tables" : "all its tables"))
        return false;
    for (const char *pattern; (pattern = arguments_value_at(arguments, "table", request.patterns.count));)
        name_list_add(&request.patterns, pattern);
    const bool loaded = instantiate_by_copy(&request, error);
    name_list_free(&request.patterns);
    return loaded;
}

/* A load of everything needs nothing that the consumer had, so no damage to that may stand in its way. */
static bool pass_damage(const char *home, const Section *section, const Arguments *arguments, Error *error)
{
    const bool starts_anew = arguments_flag(arguments, "reload") && !arguments_value(arguments, "table");
    return !starts_anew || arguments_flag(arguments, "dry-run") ||
           (consumer_give_up_if_damaged(home, section->name, section->spec->kind, error) &&
            repair_pass_queue_damage(home, error));
}

static int instantiate_section(const Home *home, const Arguments *arguments, Error *error)
{
    const Section *section = home_section(home, NULL, arguments_operand(arguments, 0), error);
    if (!section || !pass_damage(home->path.text, section, arguments, error))
        return command_fail(error);
    if (section->spec != &APPLY_SECTION) {
        const Service *service = service_of(section);
        const ServiceContext context = {.home = home->path.text, .config = home->config, .section = section};
        return command_result(service->instantiate
                                  ? service->instantiate(&context, arguments, error)
                                  : error_set(error, ERROR_CONFIG, "It starts at the oldest entry of the queue.",
                                              "a [%s] section has no first load", section->spec->kind),
                              error);
    }
    ApplySettings settings;
    const bool done = apply_settings_load(home->path.text, section, &settings, error) &&
                      upstream_attach(settings.home, home->config, settings.name, settings.rules, error) &&
                      (arguments_flag(arguments, "no-copy") ? start_without_copy(&settings, arguments, error)
                                                            : start_by_copy(&settings, arguments, error));
    apply_settings_free(&settings);
    return command_result(done, error);
}

static int instantiate(const Arguments *arguments, Error *error)
{
    return home_run(arguments, instantiate_section, error);
}

static const Option OPTIONS[] = {
    {.name = "table", .value = "PATTERN", .help = "only these tables, as the source names them", .repeatable = true},
    {.name = "reload", .help = "replace the rows that the target has"},
    {.name = "append", .help = "load beside the rows that the target has"},
    {.name = "no-copy", .help = "the target holds the data already: only record where apply starts"},
    {.name = "at", .value = "SCN", .help = "with --no-copy: it holds what committed before this SCN (default: now)"},
    {.name = "jobs", .value = "N", .help = "tables or indexes to work on at once (default: one a processor, 2 to 8)"},
    {.name = "pg-dump", .value = "PATH", .help = "the pg_dump to use (default: the oldest that is new enough)"},
    OPTION_DRY_RUN,
    OPTION_YES,
    {0},
};

static const Command INSTANTIATE = {
    .name = "instantiate",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "create and load a target's tables from the running source",
    .description = "The tables come from one snapshot, and apply goes on from exactly there. Run it again to carry on "
                   "after an interruption, or to load the tables that edited rules or a rename have left without their "
                   "rows. For a [kafka] section it "
                   "sends the present rows as reads.",
    .example = "placer instantiate main --table 'sales.*' --reload",
    .options = OPTIONS,
    .run = instantiate,
};
REGISTER_COMMAND(INSTANTIATE);
