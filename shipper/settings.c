#include "shipper/settings.h"

#include "common/pg/connection.h"
#include "common/wal/restore.h"
#include "common/wire/peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const SettingSpec SOURCE_SETTINGS[] = {
    {.key = "conninfo", .type = SETTING_TEXT},
    {.key = "archive_dir", .type = SETTING_TEXT},
    {.key = "restore_command", .type = SETTING_TEXT},
    {.key = "live", .type = SETTING_BOOL, .fallback = "on"},
    {.key = "live_delay", .type = SETTING_DURATION, .fallback = "2ms", .max = 500},
    {.key = "hold_for", .type = SETTING_TEXT},
    {.key = "hold_quorum", .type = SETTING_NUMBER, .min = 1},
    {.key = "archive_lag_target", .type = SETTING_DURATION, .fallback = "off"},
    {.key = "rescan_interval", .type = SETTING_DURATION, .fallback = "5s", .min = 100, .max = 3600000},
    {.key = "node_name", .type = SETTING_TEXT},
    {.key = "state_dir", .type = SETTING_TEXT, .fallback = "/var/lib/placer-ship"},
    {0},
};

static const SettingSpec MINING_SETTINGS[] = {SSH_SETTINGS, {0}};

/* An empty value is the same as none. */
static const char *text_if_any(const Section *section, const char *key)
{
    const char *text = section_text(section, key);
    return text && *text ? text : NULL;
}

/* Commas part the names. One in double quotes may hold commas itself. */
static void split_names(const char *text, NameList *names)
{
    for (text = text ? text : ""; *(text += strspn(text, ", \t"));) {
        const bool quoted = *text == '"';
        const size_t span = strcspn(text + quoted, quoted ? "\"" : ",");
        size_t size = span;
        while (!quoted && size > 0 && strchr(" \t", text[size - 1]))
            size--;
        char *name = string_copy_sized(text + quoted, size);
        if (!name_list_has(names, name))
            name_list_add(names, name);
        free(name);
        text += quoted + span;
        text += *text == '"';
    }
}

static bool check_text(const Section *section, const char *key, bool (*check)(const char *, Error *), Error *error)
{
    const char *text = text_if_any(section, key);
    Error fault = {0};
    return !text || check(text, &fault) ||
           section_error(section, section_setting(section, key, 0), error, fault.hint, "%s", fault.message);
}

static bool check_hold(const Section *section, Error *error)
{
    NameList names = {0};
    split_names(section_text(section, "hold_for"), &names);
    const size_t count = names.count;
    name_list_free(&names);
    if (count > 0 && !text_if_any(section, "conninfo"))
        return section_error(section, section_setting(section, "hold_for", 0), error, "Set conninfo too.",
                             "hold_for has to ask the source how far its standbys are");
    return (size_t)section_number(section, "hold_quorum") <= count ||
           section_error(section, section_setting(section, "hold_quorum", 0), error, "Lower it, or name more standbys.",
                         "hold_quorum is more than the %zu standbys in hold_for", count);
}

static bool check_source_section(const Section *section, Error *error)
{
    return check_text(section, "conninfo", pg_conninfo_check, error) &&
           check_text(section, "restore_command", restore_command_check, error) && check_hold(section, error);
}

bool settings_load(const Arguments *arguments, Settings *settings, Error *error)
{
    static const SectionSpec SOURCE = {.kind = "source", .settings = SOURCE_SETTINGS, .check = check_source_section};
    static const SectionSpec MINING = {.kind = "mining", .settings = MINING_SETTINGS};
    static const SectionSpec *const SPECS[] = {&SOURCE, &MINING};
    const char *path = arguments_value(arguments, "config");
    Config *config = NULL;
    *settings = (Settings){0};
    if (!config_load(path ? path : DEFAULT_SETTINGS, SPECS, LENGTH_OF(SPECS), &config, error))
        return false;
    const Section *source = config_section(config, "source", NULL);
    *settings = (Settings){
        .config = config,
        .conninfo = text_if_any(source, "conninfo"),
        .archive_dir = text_if_any(source, "archive_dir"),
        .restore_command = text_if_any(source, "restore_command"),
        .state_dir = section_text(source, "state_dir"),
        .live = section_bool(source, "live"),
        .live_delay_ms = section_number(source, "live_delay"),
        .hold_quorum = (size_t)section_number(source, "hold_quorum"),
        .archive_lag_target_ms = section_number(source, "archive_lag_target"),
        .rescan_ms = section_number(source, "rescan_interval"),
        .mining = ssh_address_of(config_section(config, "mining", NULL)),
    };
    split_names(section_text(source, "hold_for"), &settings->hold_for);
    if (text_if_any(source, "node_name"))
        snprintf(settings->node_name, sizeof settings->node_name, "%s", section_text(source, "node_name"));
    else
        gethostname(settings->node_name, sizeof settings->node_name - 1);
    return true;
}

void settings_free(Settings *settings)
{
    name_list_free(&settings->hold_for);
    config_free(settings->config);
    *settings = (Settings){0};
}

int settings_run(const Arguments *arguments, ShipCommand *command, Error *error)
{
    Settings settings;
    const int code =
        settings_load(arguments, &settings, error) ? command(&settings, arguments, error) : command_fail(error);
    settings_free(&settings);
    return code;
}

bool settings_require(const Settings *settings, const char *key, Error *error)
{
    if (text_if_any(config_section(settings->config, "source", NULL), key))
        return true;
    error_set(error, ERROR_CONFIG, NULL, "%s: [source] needs the setting \"%s\" for this", settings->config->path, key);
    return error_hint(error, "Add a line \"%s = ...\" to that section.", key);
}

bool settings_require_logs(const Settings *settings, Error *error)
{
    if (settings->live || settings->archive_lag_target_ms > 0) {
        if (!settings_require(settings, "conninfo", error))
            return false;
    }
    return settings->live || settings->archive_dir || settings->restore_command ||
           error_set(error, ERROR_CONFIG, "Set archive_dir or restore_command in [source], or turn live on.",
                     "%s names no place to get logs from", settings->config->path);
}

bool settings_connect(const Settings *settings, Link **link, Error *error)
{
    /* No two agents share a state folder, as each locks its own. */
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    char *sender = string_format("%s:%s", host, path_absolute(settings->state_dir).text);
    const bool connected = peer_connect(&settings->mining, sender, settings->node_name, link, error);
    free(sender);
    return connected;
}
