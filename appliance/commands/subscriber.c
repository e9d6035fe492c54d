#include "apply/subscriber/subscriber.h"
#include "appliance/context.h"
#include "appliance/rule_review.h"
#include "apply/subscriber/range.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/cli/grid.h"
#include "common/home/source.h"
#include "common/json/print.h"
#include "common/queue/search.h"
#include "common/rules/settings.h"
#include "common/rules/upstream.h"

#include <stdio.h>

static const char *const RULE_KEYS[] = {"database", "include", "exclude", "transform"};

static bool read_settings(const Arguments *arguments, json_t *settings, Error *error)
{
    for (size_t key = 0; key < LENGTH_OF(RULE_KEYS); key++) {
        json_t *texts = tree_array(settings, RULE_KEYS[key]);
        const char *text;
        for (size_t i = 0; (text = arguments_value_at(arguments, RULE_KEYS[key], i)); i++)
            json_array_append_new(texts, tree_string(text));
    }
    const char *max_hold = arguments_value(arguments, "max-hold");
    uint64_t bytes = 0;
    if (max_hold && !text_parse_size(max_hold, &bytes))
        return error_set(error, ERROR_CONFIG, NULL, "--max-hold needs a size, such as 10GB, not \"%s\"", max_hold);
    tree_set_int(settings, "max_hold", (int64_t)bytes);
    return true;
}

/* It may be built later, so this is no error. */
static bool warn_of_unknown_databases(const Home *home, const Arguments *arguments, Error *error)
{
    json_t *source = NULL;
    const char *database;
    if (!source_load(home->path.text, &source, error))
        return false;
    for (size_t i = 0; (database = arguments_value_at(arguments, "database", i)); i++) {
        Error cause;
        if (!source_database(source, database, &cause))
            log_warning("%s", cause.message);
    }
    json_decref(source);
    return true;
}

static int create(const Home *home, const Arguments *arguments, Error *error)
{
    const char *name = arguments_operand(arguments, 0);
    const char *from = arguments_value(arguments, "from");
    if (config_section(home->config, NULL, name))
        return command_result(
            error_set(error, ERROR_CONFIG, "Choose another name.", "placer.conf has a section named \"%s\"", name),
            error);

    json_t *settings = json_object();
    RuleSet *rules = NULL;
    Scn after = 0;
    Scn start = 0;
    const bool created = read_settings(arguments, settings, error) &&
                         warn_of_unknown_databases(home, arguments, error) &&
                         subscriber_rules(settings, &rules, error) && rules_review(home->path.text, rules, error) &&
                         (!from || range_find_start(home->path.text, from, &after, error)) &&
                         subscriber_create(home->path.text, name, settings, from ? &after : NULL, &start, error) &&
                         upstream_begin(home->path.text, name, rules, error);
    rule_set_free(rules);
    json_decref(settings);
    if (created)
        log_info("subscriber \"%s\" will get what commits after %s", name, scn_text(start).text);
    return command_result(created, error);
}

static bool drop_loaded(const char *home, const char *name, const Consumer *subscriber, const Arguments *arguments,
                        Error *error)
{
    uint64_t held = 0;
    if (!subscriber->lost && !queue_size_after(home, subscriber->released.scn, &held, error))
        return false;
    if (arguments_flag(arguments, "dry-run")) {
        printf("would drop subscriber \"%s\", which holds %s of the queue\n", name, size_text(held).text);
        return true;
    }
    return arguments_confirm(arguments, error, "Drop subscriber \"%s\", which holds %s of the queue?", name,
                             size_text(held).text) &&
           consumer_remove(home, name, error);
}

static int drop(const Home *home, const Arguments *arguments, Error *error)
{
    const char *name = arguments_operand(arguments, 0);
    Consumer subscriber;
    const bool loaded = subscriber_load(home->path.text, name, &subscriber, error);
    /* A damaged record does not say its kind, but every other kind has a section. */
    const bool damaged = !loaded && error->kind == ERROR_CORRUPT && !config_section(home->config, NULL, name);
    const bool dropped = (loaded || damaged) && drop_loaded(home->path.text, name, &subscriber, arguments, error);
    consumer_free(&subscriber);
    return command_result(dropped, error);
}

static void add_rules(Grid *grid, const json_t *subscriber)
{
    Buffer rules = {0};
    for (size_t key = 0; key < LENGTH_OF(RULE_KEYS); key++) {
        const json_t *texts = json_object_get(subscriber, RULE_KEYS[key]);
        for (size_t i = 0; i < json_array_size(texts); i++) {
            const json_t *text = json_array_get(texts, i);
            buffer_format(&rules, "%s%s ", rules.size > 0 ? "; " : "", RULE_KEYS[key]);
            buffer_add(&rules, json_string_value(text), json_string_length(text));
        }
    }
    grid_add(grid, "%s", rules.size > 0 ? buffer_text(&rules) : "-");
    buffer_free(&rules);
}

static void print_table(const json_t *subscribers)
{
    Grid grid = grid_new("NAME|STATE|POSITION|>LAG|>HOLDS|RULES");
    for (size_t i = 0; i < json_array_size(subscribers); i++) {
        const json_t *one = json_array_get(subscribers, i);
        const ShortText lag = duration_text(tree_int(one, "lag_seconds") * 1000);
        grid_add(&grid, "%s", tree_text_or_empty(one, "name"));
        grid_add(&grid, "%s", tree_text_or_empty(one, "state"));
        grid_add(&grid, "%s", scn_text(tree_scn(one, "scn")).text);
        grid_add(&grid, "%s", tree_text(one, "waiting_since") ? lag.text : "-");
        grid_add(&grid, "%s", size_text((uint64_t)tree_int(one, "held_bytes")).text);
        add_rules(&grid, one);
    }
    grid_print(&grid);
}

static int list(const Home *home, const Arguments *arguments, Error *error)
{
    NameList names = {0};
    json_t *subscribers = json_array();
    bool listed = true;
    if (arguments_operand(arguments, 0))
        name_list_add(&names, arguments_operand(arguments, 0));
    else
        listed = subscriber_list(home->path.text, &names, error);
    for (size_t i = 0; listed && i < names.count; i++) {
        json_t *description = json_object();
        json_array_append_new(subscribers, description);
        tree_set_text(description, "name", names.names[i]);
        listed = subscriber_describe(home->path.text, names.names[i], description, error);
    }
    if (listed && arguments_flag(arguments, "json"))
        json_print(subscribers);
    else if (listed)
        print_table(subscribers);
    json_decref(subscribers);
    name_list_free(&names);
    return command_result(listed, error);
}

static int run_create(const Arguments *arguments, Error *error)
{
    return home_run(arguments, create, error);
}

static int run_drop(const Arguments *arguments, Error *error)
{
    return home_run(arguments, drop, error);
}

static int run_list(const Arguments *arguments, Error *error)
{
    return home_run(arguments, list, error);
}

static const Option CREATE_OPTIONS[] = {
    OPTION_DATABASE,
    OPTION_INCLUDE,
    OPTION_EXCLUDE,
    OPTION_TRANSFORM,
    {.name = "from", .value = "SCN|TIME", .help = "start with this commit, or with \"oldest\""},
    {.name = "max-hold", .value = "SIZE", .help = "give it up as lost before it holds this much of the queue"},
    {0},
};

static const Command CREATE = {
    .name = "subscriber create",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "create a named reader, for poll and ack",
    .description = "It starts at the current end of the queue. The queue keeps all that it has not acknowledged.",
    .example = "placer subscriber create audit --database app --include 'public.*'",
    .options = CREATE_OPTIONS,
    .run = run_create,
};
REGISTER_COMMAND(CREATE);

static const Command DROP = {
    .name = "subscriber drop",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "drop a subscriber, and release what it has not read",
    .example = "placer subscriber drop audit",
    .options = (const Option[]){OPTION_DRY_RUN, OPTION_YES, {0}},
    .run = run_drop,
};
REGISTER_COMMAND(DROP);

static const Command LIST = {
    .name = "subscriber list",
    .operands = "[NAME]",
    .max_operands = 1,
    .summary = "show each subscriber's position, its lag and what it holds",
    .description = "The lag is the age of the oldest transaction that it has not acknowledged.",
    .example = "placer subscriber list --json",
    .options = (const Option[]){OPTION_JSON, {0}},
    .run = run_list,
};
REGISTER_COMMAND(LIST);
