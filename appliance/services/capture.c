/* [capture]: mines the home's logs into its queue. */
#include "appliance/service.h"
#include "appliance/services/retention.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/rules/settings.h"
#include "miner/capture/control/status.h"
#include "miner/capture/worker.h"
#include "miner/retention/keeper.h"

#include <stdlib.h>

enum {
    SMALLEST_MEMORY_LIMIT = 64 * 1024,
    LARGEST_RESERVE = 64 * 1024 * 1024,
    RESTART_POINTS_KEPT = 12,
    SHORTEST_RESTART_INTERVAL_MS = 60 * 1000,
    LONGEST_RESTART_INTERVAL_MS = 6 * 60 * 60 * 1000,
};

static const SettingSpec SETTINGS[] = {
    RULE_SETTINGS,
    {.key = "memory_limit", .type = SETTING_SIZE, .fallback = "256MB", .min = SMALLEST_MEMORY_LIMIT},
    {0},
};

/* Capture picks tables before it decodes their rows, so it has no values to judge a condition by. */
static bool check_has_no_condition(const Section *section, const Setting *setting, Error *error)
{
    Arena arena = {0};
    Scanner scanner = scanner_over_setting(section, setting, &arena);
    Rule rule;
    const bool plain = rule_parse(&scanner, &rule, error) &&
                       (!rule.condition || section_error(section, setting, error,
                                                         "Put the rule in the section of each consumer that wants it.",
                                                         "a rule in [capture] cannot have a \"where\""));
    arena_free(&arena);
    return plain;
}

static bool check(const Section *section, Error *error)
{
    bool valid = rules_check_section(section, error);
    for (size_t at = 0; valid && at < section->setting_count; at++) {
        const Setting *setting = &section->settings[at];
        if (text_equal(setting->key, "include") || text_equal(setting->key, "exclude"))
            valid = check_has_no_condition(section, setting, error);
    }
    return valid;
}

static const SectionSpec SPEC = {.kind = "capture", .settings = SETTINGS, .check = check};

static int64_t restart_interval_ms(const RetentionSettings *retention)
{
    const int64_t share = retention->keep_ms / RESTART_POINTS_KEPT;
    if (share < SHORTEST_RESTART_INTERVAL_MS)
        return SHORTEST_RESTART_INTERVAL_MS;
    return share < LONGEST_RESTART_INTERVAL_MS ? share : LONGEST_RESTART_INTERVAL_MS;
}

static bool run(const ServiceContext *context, Error *error)
{
    const Section *section = context->section;
    RuleSet *rules = NULL;
    const bool has_rules = section_setting(section, "include", 0) || section_setting(section, "exclude", 0);
    if (has_rules && !rule_set_from_section(section, &rules, error))
        return false;
    const RetentionSettings retention = retention_settings(context->config);
    const WorkerOptions options = {
        .capture = {.home = context->home,
                    .memory_limit = (uint64_t)section_number(section, "memory_limit"),
                    .rules = rules},
        .restart_interval_ms = restart_interval_ms(&retention),
        .reserve = retention.min_free < LARGEST_RESERVE ? retention.min_free : LARGEST_RESERVE,
        .once = context->once,
    };
    const bool done = capture_work(&options, error);
    /* `run --once` has no [retention] worker, and a home that is only ever run that way must not fill its disk. */
    Error failure;
    if (context->once && !keeper_tidy(context->home, &retention, &failure))
        log_warning("could not purge the home: %s", failure.message);
    free(retention.consumers);
    rule_set_free(rules);
    return done;
}

static bool describe(const ServiceContext *context, json_t *status, Error *error)
{
    return capture_describe(context->home, status, error);
}

static const Service CAPTURE = {.spec = &SPEC, .role = SERVICE_PRODUCER, .run = run, .describe = describe};
REGISTER_SERVICE(CAPTURE);
