/* One section of a configuration file: checking a value against its spec, and reading it back. */
#include "common/cli/section.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

const SettingSpec *section_find_spec(const SectionSpec *section, const char *key)
{
    for (const SettingSpec *spec = section->settings; spec->key; spec++) {
        const size_t prefix = strcspn(spec->key, "*");
        if (spec->key[prefix] ? strncmp(key, spec->key, prefix) == 0 && key[prefix] : strcmp(key, spec->key) == 0)
            return spec;
    }
    return NULL;
}

static bool parse_number(const SettingSpec *spec, const char *text, int64_t *number)
{
    uint64_t value = 0;
    if (spec->type == SETTING_DURATION)
        return text_parse_duration(text, number);
    const bool parsed = spec->type == SETTING_SIZE ? text_parse_size(text, &value) : text_parse_u64(text, &value);
    *number = (int64_t)value;
    return parsed && value <= INT64_MAX;
}

static ShortText number_text(const SettingSpec *spec, int64_t number)
{
    if (spec->type != SETTING_NUMBER)
        return spec->type == SETTING_SIZE ? size_text((uint64_t)number) : duration_text(number);
    ShortText result;
    snprintf(result.text, sizeof result.text, "%" PRId64, number);
    return result;
}

static bool check_number(const Section *section, const SettingSpec *spec, const Setting *setting, Error *error)
{
    static const char *const HINTS[] = {
        [SETTING_NUMBER] = "Write a whole number.",
        [SETTING_SIZE] = "Write a size such as 64MB or 2GB.",
        [SETTING_DURATION] = "Write a duration with its unit, such as 30s, 10min, 72h or 7d.",
    };
    int64_t number;
    if (!parse_number(spec, setting->value, &number))
        return section_error(section, setting, error, HINTS[spec->type], "%s cannot be \"%s\"", setting->key,
                             setting->value);
    const bool low = number < spec->min;
    if (low || (spec->max && number > spec->max))
        return section_error(section, setting, error, HINTS[spec->type], "%s is \"%s\", but must be at %s %s",
                             setting->key, setting->value, low ? "least" : "most",
                             number_text(spec, low ? spec->min : spec->max).text);
    return true;
}

static bool check_choice(const Section *section, const SettingSpec *spec, Setting *setting, Error *error)
{
    const size_t size = strlen(setting->value);
    for (const char *choice = spec->choices; *choice; choice += *choice == '|') {
        const size_t choice_size = strcspn(choice, "|");
        if (choice_size == size && strncasecmp(choice, setting->value, size) == 0) {
            memcpy(setting->value, choice, size);
            return true;
        }
        choice += choice_size;
    }
    section_error(section, setting, error, NULL, "%s cannot be \"%s\"", setting->key, setting->value);
    return error_hint(error, "Write one of %s.", spec->choices);
}

bool section_check_value(const Section *section, const SettingSpec *spec, Setting *setting, Error *error)
{
    bool ignored;
    if (!setting->value[0] && (spec->required || spec->type != SETTING_TEXT || spec->repeatable))
        return section_error(section, setting, error, "Give it one, or remove the line.", "%s has no value",
                             setting->key);
    switch (spec->type) {
    case SETTING_TEXT:
        return true;
    case SETTING_BOOL:
        return text_parse_bool(setting->value, &ignored) ||
               section_error(section, setting, error, "Write on or off.", "%s cannot be \"%s\"", setting->key,
                             setting->value);
    case SETTING_CHOICE:
        return check_choice(section, spec, setting, error);
    default:
        return check_number(section, spec, setting, error);
    }
}

const Setting *section_setting(const Section *section, const char *key, size_t index)
{
    for (size_t at = 0; at < section->setting_count; at++) {
        if (strcmp(section->settings[at].key, key) == 0 && index-- == 0)
            return &section->settings[at];
    }
    return NULL;
}

const char *section_text(const Section *section, const char *key)
{
    const Setting *setting = section_setting(section, key, 0);
    const SettingSpec *spec = section_find_spec(section->spec, key);
    return setting && setting->value[0] ? setting->value : spec ? spec->fallback : NULL;
}

bool section_bool(const Section *section, const char *key)
{
    const char *text = section_text(section, key);
    bool value = false;
    return text && text_parse_bool(text, &value) && value;
}

int64_t section_number(const Section *section, const char *key)
{
    const char *text = section_text(section, key);
    int64_t number = 0;
    return text && parse_number(section_find_spec(section->spec, key), text, &number) ? number : 0;
}

bool section_equal(const Section *left, const Section *right)
{
    if (left->spec != right->spec || !text_equal(left->name, right->name) ||
        left->setting_count != right->setting_count)
        return false;
    for (size_t at = 0; at < left->setting_count; at++) {
        if (strcmp(left->settings[at].key, right->settings[at].key) != 0 ||
            strcmp(left->settings[at].value, right->settings[at].value) != 0)
            return false;
    }
    return true;
}

bool section_error(const Section *section, const Setting *setting, Error *error, const char *hint, const char *format,
                   ...)
{
    Buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_CONFIG, hint, "%s", buffer_text(&message));
    buffer_free(&message);
    const int line = setting ? setting->line : section->line;
    return line ? error_prefix(error, "%s, line %d", section->path, line) : error_prefix(error, "%s", section->path);
}
