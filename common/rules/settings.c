#include "common/rules/settings.h"

static const char *const KEYS[] = {
    [RULE_INCLUDE] = "include", [RULE_EXCLUDE] = "exclude", [RULE_TRANSFORM] = "transform"};

static bool keep_if(bool valid, RuleSet **rules)
{
    if (!valid) {
        rule_set_free(*rules);
        *rules = NULL;
    }
    return valid;
}

static bool add_setting(RuleSet *rules, const Section *section, const Setting *setting, Error *error)
{
    if (strcmp(setting->key, "database") == 0)
        rule_set_add_database(rules, setting->value);
    for (size_t kind = 0; kind < LENGTH_OF(KEYS); kind++)
        if (strcmp(setting->key, KEYS[kind]) == 0)
            return rule_set_add_setting(rules, (RuleKind)kind, section, setting, error);
    return true;
}

bool rule_set_from_section(const Section *section, RuleSet **rules, Error *error)
{
    *rules = rule_set_new();
    bool valid = true;
    for (size_t i = 0; valid && i < section->setting_count; i++)
        valid = add_setting(*rules, section, &section->settings[i], error);
    return keep_if(valid, rules);
}

bool rules_check_section(const Section *section, Error *error)
{
    RuleSet *rules = NULL;
    const bool valid = rule_set_from_section(section, &rules, error);
    rule_set_free(rules);
    return valid;
}

static bool add_option(RuleSet *rules, RuleKind kind, const char *option, const Arguments *arguments, Error *error)
{
    const char *text;
    for (size_t i = 0; (text = arguments_value_at(arguments, KEYS[kind], i)); i++)
        if (!rule_set_add(rules, kind, text, option, error))
            return false;
    return true;
}

bool rule_set_from_arguments(const Arguments *arguments, RuleSet **rules, Error *error)
{
    *rules = rule_set_new();
    const char *database;
    for (size_t i = 0; (database = arguments_value_at(arguments, "database", i)); i++)
        rule_set_add_database(*rules, database);
    return keep_if(add_option(*rules, RULE_INCLUDE, "--include", arguments, error) &&
                       add_option(*rules, RULE_EXCLUDE, "--exclude", arguments, error) &&
                       add_option(*rules, RULE_TRANSFORM, "--transform", arguments, error),
                   rules);
}
