#include "apply/kafka/settings.h"

#include "apply/kafka/client.h"
#include "common/base/text.h"
#include "common/pg/connection.h"
#include "common/rules/settings.h"

#include <stdlib.h>

enum {
    LONGEST_PREFIX = 128
};

static const SettingSpec SETTINGS[] = {
    CONSUMER_SETTINGS(true),
    {.key = "brokers", .type = SETTING_TEXT, .required = true},
    {.key = "topic_prefix", .type = SETTING_TEXT, .required = true},
    {.key = "source", .type = SETTING_TEXT},
    {.key = "schemas", .type = SETTING_BOOL, .fallback = "on"},
    {.key = "tombstones", .type = SETTING_BOOL, .fallback = "on"},
    {.key = "decimals", .type = SETTING_CHOICE, .fallback = "precise", .choices = "precise|string|double"},
    {.key = "timeout", .type = SETTING_DURATION, .fallback = "15s", .min = 100, .max = 3600 * 1000},
    {.key = "batch_size", .type = SETTING_SIZE, .fallback = "256MB", .min = 1024},
    {.key = PROPERTY_PREFIX "*", .type = SETTING_TEXT},
    {0},
};

static bool check_prefix(const Section *section, Error *error)
{
    const Setting *setting = section_setting(section, "topic_prefix", 0);
    const size_t size = strspn(setting->value, TOPIC_CHARACTERS);
    return (size > 0 && size <= LONGEST_PREFIX && setting->value[size] == '\0') ||
           section_error(section, setting, error, "Use up to 128 letters, digits, dots, underscores and hyphens.",
                         "\"%s\" cannot start a topic's name", setting->value);
}

static bool check_source(const Section *section, Error *error)
{
    const Setting *setting = section_setting(section, "source", 0);
    Error cause;
    return !setting || pg_conninfo_check(setting->value, &cause) ||
           section_error(section, setting, error, cause.hint, "source: %s", cause.message);
}

static bool check_section(const Section *section, Error *error)
{
    return check_prefix(section, error) && check_source(section, error) && client_check_properties(section, error) &&
           rules_check_section(section, error);
}

const SectionSpec KAFKA_SECTION = {.kind = KAFKA_KIND, .named = true, .settings = SETTINGS, .check = check_section};

bool kafka_settings_load(const char *home, const Section *section, KafkaSettings *settings, Error *error)
{
    const char *prefix = section_text(section, "topic_prefix"), *decimals = section_text(section, "decimals");
    *settings = (KafkaSettings){
        .home = home,
        .section = section,
        .name = section->name,
        .database = section_text(section, "database"),
        .events = {.prefix = prefix,
                   .schemas = section_bool(section, "schemas"),
                   .tombstones = section_bool(section, "tombstones"),
                   .decimals = text_equal(decimals, "string")   ? DECIMALS_STRING
                               : text_equal(decimals, "double") ? DECIMALS_DOUBLE
                                                                : DECIMALS_PRECISE},
        .timeout_ms = (int)section_number(section, "timeout"),
        .batch_size = (uint64_t)section_number(section, "batch_size"),
        /* It does not start with the prefix, so that a sink that takes all those topics does not take this one. */
        .position_topic = string_format("placer-position.%s.%s", prefix, section->name),
    };
    return rule_set_from_section(section, &settings->rules, error) &&
           binding_recall(&(Binding){home, section->name, settings->rules}, error);
}

void kafka_settings_free(KafkaSettings *settings)
{
    rule_set_free(settings->rules);
    free(settings->position_topic);
    *settings = (KafkaSettings){0};
}
