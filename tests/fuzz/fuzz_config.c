/* Any text is either a configuration whose settings can all be read, or a configuration error. A survey of it
 * finds a fault in just the same cases. */
#include "common/io/file.h"
#include "common/rules/settings.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const SettingSpec PLAIN_SETTINGS[] = {
    {.key = "live", .type = SETTING_BOOL, .fallback = "on"},
    {.key = "port", .type = SETTING_NUMBER, .min = 1, .max = 65535},
    {.key = "memory_limit", .type = SETTING_SIZE, .fallback = "256MB"},
    {.key = "keep", .type = SETTING_DURATION},
    {.key = "on_error", .type = SETTING_CHOICE, .choices = "stop|queue"},
    {.key = "producer.*", .type = SETTING_TEXT},
    {0},
};
static const SectionSpec PLAIN = {.kind = "capture", .settings = PLAIN_SETTINGS};
static const SectionSpec NAMED = {.kind = "apply",
                                  .named = true,
                                  .settings = (const SettingSpec[]){CONSUMER_SETTINGS(true), {0}},
                                  .check = rules_check_section};

static const SectionSpec *const SPECS[] = {&PLAIN, &NAMED};

static bool survey_finds_fault(const uint8_t *data, size_t size)
{
    const int file = memfd_create("placer.conf", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    Config *config = NULL;
    Error error;
    bool found = !config_survey(path_format("/proc/self/fd/%d", file).text, SPECS, LENGTH_OF(SPECS), &config, &error) ||
                 config->fault;
    for (size_t at = 0; !found && at < config->section_count; at++)
        found = config->sections[at].fault;
    config_free(config);
    close(file);
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Config *config = NULL;
    Error error;
    const bool parsed = config_parse("placer.conf", (const char *)data, size, SPECS, LENGTH_OF(SPECS), &config, &error);
    if (parsed == survey_finds_fault(data, size))
        abort();
    if (!parsed) {
        if (error.kind != ERROR_CONFIG)
            abort();
        return 0;
    }
    const Section *plain = config_section(config, "capture", NULL);
    section_bool(plain, "live");
    if (section_number(plain, "port") > 65535 || section_number(plain, "memory_limit") < 0 ||
        section_number(plain, "keep") < 0)
        abort();
    for (const Section *section = config->sections; section < config->sections + config->section_count; section++)
        if (section->name && !(config_name_is_valid(section->name) && section_text(section, "database")))
            abort();
    config_free(config);
    return 0;
}
