#include "appliance/context.h"

#include "appliance/service.h"
#include "common/home/home.h"

#include <stdlib.h>

enum {
    MAX_SECTION_KINDS = 16
};

Path home_path(const Arguments *arguments)
{
    const char *path = arguments_value(arguments, "home");
    if (!path)
        path = getenv("PLACER_HOME");
    return path_absolute(path && *path ? path : DEFAULT_HOME);
}

static size_t list_specs(const SectionSpec *specs[MAX_SECTION_KINDS])
{
    size_t count = 0;
    for (; count < MAX_SECTION_KINDS && service_at(count); count++)
        specs[count] = service_at(count)->spec;
    return count;
}

bool home_load_config(const char *path, Config **config, Error *error)
{
    const SectionSpec *specs[MAX_SECTION_KINDS];
    const size_t count = list_specs(specs);
    return config_load(path_format("%s/placer.conf", path).text, specs, count, config, error);
}

bool home_survey_config(const char *path, Config **config, Error *error)
{
    const SectionSpec *specs[MAX_SECTION_KINDS];
    const size_t count = list_specs(specs);
    return config_survey(path_format("%s/placer.conf", path).text, specs, count, config, error);
}

bool home_open(const Arguments *arguments, Home *home, Error *error)
{
    *home = (Home){.path = home_path(arguments)};
    return home_check(home->path.text, NULL, error) && home_provide_folders(home->path.text, error) &&
           home_load_config(home->path.text, &home->config, error);
}

void home_close(Home *home)
{
    config_free(home->config);
    home->config = NULL;
}

const Section *home_section(const Home *home, const char *kind, const char *name, Error *error)
{
    const Config *config = home->config;
    const Section *section = config_section(config, kind, name);
    if (section)
        return section;
    Buffer names = {0};
    for (size_t at = 0; at < config->section_count; at++) {
        if (config->sections[at].name)
            buffer_format(&names, "%s[%s]", names.size ? ", " : "", worker_name(&config->sections[at], ' ').text);
    }
    if (kind)
        error_set(error, ERROR_CONFIG, NULL, "%s has no section [%s %s]", config->path, kind, name);
    else
        error_set(error, ERROR_CONFIG, NULL, "%s has no section named \"%s\"", config->path, name);
    if (names.size)
        error_hint(error, "It has %s.", buffer_text(&names));
    else
        error_hint(error, "Add the section first.");
    buffer_free(&names);
    return NULL;
}

int home_run(const Arguments *arguments, HomeCommand *command, Error *error)
{
    Home home;
    const int code = home_open(arguments, &home, error) ? command(&home, arguments, error) : command_fail(error);
    home_close(&home);
    return code;
}

int home_show(const Arguments *arguments, HomeCommand *command, Error *error)
{
    Home home = {.path = home_path(arguments)};
    const bool opened =
        home_check(home.path.text, NULL, error) && home_survey_config(home.path.text, &home.config, error);
    const int code = opened ? command(&home, arguments, error) : command_fail(error);
    home_close(&home);
    return code;
}
