#include "apply/postgres/settings.h"

#include "apply/feed/binding.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/pg/connection.h"
#include "common/rules/settings.h"

#include <stdio.h>

static const char *const RESOLVER_NAMES[] = {
    [RESOLVER_OVERWRITE] = "overwrite", [RESOLVER_DISCARD] = "discard", [RESOLVER_MAXIMUM] = "maximum",
    [RESOLVER_MINIMUM] = "minimum",     [RESOLVER_LATEST] = "latest",   [RESOLVER_ADDITIVE] = "additive",
    [RESOLVER_CALL] = "call",
};

const char *resolver_name(Resolver resolver)
{
    return RESOLVER_NAMES[resolver];
}

static bool parse_function(Scanner *scanner, FunctionName *function, Error *error)
{
    if (!scanner_name(scanner, "a function's name", &function->name, error))
        return false;
    if (!scanner_accept(scanner, "."))
        return true;
    function->schema = function->name;
    return scanner_name(scanner, "a function's name", &function->name, error);
}

static bool parse_columns(Scanner *scanner, size_t most, Action *action, Error *error)
{
    action->columns = arena_zeroed(scanner->arena, most, sizeof *action->columns);
    if (!scanner_expect(scanner, "(", error))
        return false;
    do {
        if (!scanner_name(scanner, "a column name", &action->columns[action->column_count++], error))
            return false;
    } while (action->column_count < most && scanner_accept(scanner, ","));
    return scanner_expect(scanner, ")", error);
}

static bool parse_resolver(Scanner *scanner, Action *action, Error *error)
{
    size_t found = 0;
    while (found < LENGTH_OF(RESOLVER_NAMES) && !scanner_accept(scanner, RESOLVER_NAMES[found]))
        found++;
    if (found == LENGTH_OF(RESOLVER_NAMES))
        return scanner_expected(scanner, "a resolver",
                                "The resolvers are overwrite, discard, maximum(column), minimum(column), latest, "
                                "additive(column) and call FUNCTION.",
                                error);
    action->resolver = (Resolver)found;
    switch (action->resolver) {
    case RESOLVER_MAXIMUM:
    case RESOLVER_MINIMUM:
        return parse_columns(scanner, 1, action, error);
    case RESOLVER_ADDITIVE:
        return parse_columns(scanner, TABLE_MAX_COLUMNS, action, error);
    case RESOLVER_CALL:
        return parse_function(scanner, &action->function, error);
    default:
        return true;
    }
}

static bool parse_action(Scanner *scanner, bool is_handler, Action *action, Error *error)
{
    action->location = scanner_location(scanner);
    if (!pattern_parse(scanner, &action->pattern, error) || !operations_parse(scanner, &action->operations, error))
        return false;
    const OperationSet allowed = is_handler ? OPERATIONS_DML | OPERATION_MESSAGE : OPERATIONS_ROW;
    if (action->operations == OPERATIONS_ALL)
        action->operations = OPERATIONS_ROW;
    if (action->operations == OPERATIONS_DML)
        action->operations &= allowed;
    if (action->operations & ~allowed)
        return scanner_error(scanner, error, NULL, "%s",
                             is_handler ? "a handler takes insert, update, delete, truncate or message"
                                        : "a conflict happens only on insert, update or delete");
    action->resolver = RESOLVER_CALL;
    const bool parsed =
        is_handler ? scanner_expect(scanner, "call", error) && parse_function(scanner, &action->function, error)
                   : parse_resolver(scanner, action, error);
    return parsed && scanner_end(scanner, error);
}

static bool parse_actions(const Section *section, const char *key, Arena *arena, ActionList *actions, Error *error)
{
    while (section_setting(section, key, actions->count))
        actions->count++;
    actions->items = arena_zeroed(arena, actions->count, sizeof *actions->items);
    for (size_t at = 0; at < actions->count; at++) {
        Scanner scanner = scanner_over_setting(section, section_setting(section, key, at), arena);
        if (!parse_action(&scanner, text_equal(key, "handler"), &actions->items[at], error))
            return false;
    }
    return true;
}

static bool check_conninfo(const Section *section, const char *key, Error *error)
{
    const Setting *setting = section_setting(section, key, 0);
    Error cause;
    return !setting || pg_conninfo_check(setting->value, &cause) ||
           section_error(section, setting, error, cause.hint, "%s: %s", key, cause.message);
}

/* A history table only gets rows appended, so nothing there conflicts or needs handling. */
static bool check_history(const Section *section, const ApplySettings *settings, Error *error)
{
    const Setting *misfit = section_setting(section, "conflict", 0);
    for (size_t at = 0; at < settings->handlers.count; at++) {
        if (settings->handlers.items[at].operations != OPERATION_MESSAGE)
            misfit = section_setting(section, "handler", at);
    }
    return !settings->history || !misfit ||
           section_error(section, misfit, error, "Remove the line, or give these tables a section of their own.",
                         "this %s does not go with mode = history", misfit->key);
}

static bool read_section(const Section *section, ApplySettings *settings, Error *error)
{
    *settings = (ApplySettings){
        .name = section->name,
        .database = section_text(section, "database"),
        .source = section_text(section, "source"),
        .target = section_text(section, "target"),
        .trusted_roles = section_text(section, "trusted_roles"),
        .source_tag = section_text(section, "source_tag"),
        .target_tag = section_text(section, "target_tag"),
        .history = text_equal(section_text(section, "mode"), "history"),
        .queue_errors = text_equal(section_text(section, "on_error"), "queue"),
        .keep_order = text_equal(section_text(section, "commit_order"), "full"),
        .parallelism = (size_t)section_number(section, "parallelism"),
        .batch_size = (size_t)section_number(section, "batch_size"),
        .lookahead = (size_t)section_number(section, "lookahead"),
        .delay_ms = section_number(section, "delay"),
        .keep_records_ms = section_number(section, "keep_records"),
    };
    return check_conninfo(section, "source", error) && check_conninfo(section, "target", error) &&
           rule_set_from_section(section, &settings->rules, error) &&
           parse_actions(section, "handler", &settings->arena, &settings->handlers, error) &&
           parse_actions(section, "conflict", &settings->arena, &settings->conflicts, error) &&
           check_history(section, settings, error);
}

static bool check_section(const Section *section, Error *error)
{
    ApplySettings settings;
    const bool valid = read_section(section, &settings, error);
    apply_settings_free(&settings);
    return valid;
}

static const SettingSpec SETTINGS[] = {
    CONSUMER_SETTINGS(true),
    {.key = "source", .type = SETTING_TEXT},
    {.key = "target", .type = SETTING_TEXT, .required = true},
    {.key = "mode", .type = SETTING_CHOICE, .fallback = "replica", .choices = "replica|history"},
    {.key = "handler", .type = SETTING_TEXT, .repeatable = true},
    {.key = "conflict", .type = SETTING_TEXT, .repeatable = true},
    {.key = "on_error", .type = SETTING_CHOICE, .fallback = "stop", .choices = "stop|queue"},
    {.key = "parallelism", .type = SETTING_NUMBER, .fallback = "2", .min = 1, .max = APPLY_MAX_PARALLELISM},
    {.key = "commit_order", .type = SETTING_CHOICE, .fallback = "full", .choices = "full|dependent"},
    {.key = "batch_size", .type = SETTING_SIZE, .fallback = "16MB", .min = 1024, .max = 1024 * 1024 * 256},
    {.key = "lookahead", .type = SETTING_SIZE, .fallback = "40MB", .max = 1024 * 1024 * 1024},
    {.key = "delay", .type = SETTING_DURATION, .fallback = "0"},
    {.key = "keep_records", .type = SETTING_DURATION, .fallback = "7d", .min = 1},
    {.key = "trusted_roles", .type = SETTING_TEXT},
    {.key = "source_tag", .type = SETTING_TEXT},
    {.key = "target_tag", .type = SETTING_TEXT},
    {0},
};

const SectionSpec APPLY_SECTION = {.kind = "apply", .named = true, .settings = SETTINGS, .check = check_section};

bool apply_settings_load(const char *home, const Section *section, ApplySettings *settings, Error *error)
{
    HomeId home_id;
    if (!read_section(section, settings, error) || !home_check(home, &home_id, error))
        return false;
    settings->home = home;
    for (size_t at = 0; at < settings->conflicts.count; at++) {
        settings->uses_latest |= settings->conflicts.items[at].resolver == RESOLVER_LATEST;
        settings->notes_writes |= resolver_picks_row(settings->conflicts.items[at].resolver);
    }
    snprintf(settings->id.text, sizeof settings->id.text, "%s@%s", section->name, home_id.text);
    return binding_recall(&(Binding){home, section->name, settings->rules}, error);
}

void apply_settings_free(ApplySettings *settings)
{
    rule_set_free(settings->rules);
    arena_free(&settings->arena);
    *settings = (ApplySettings){0};
}

const Action *actions_find(const ActionList *actions, const char *database, const Table *table, Operation operation)
{
    for (size_t at = 0; at < actions->count; at++) {
        const Action *action = &actions->items[at];
        if ((action->operations & operation) && pattern_matches_source(&action->pattern, database, table))
            return action;
    }
    return NULL;
}
