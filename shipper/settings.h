/* ship.conf, and what every command starts with. */
#pragma once

#include "common/cli/command.h"
#include "common/io/folder.h"
#include "common/ssh/address.h"
#include "common/wire/link.h"

#define DEFAULT_SETTINGS "/etc/placer/ship.conf"

/* The texts are borrowed from the config, and are NULL where nothing is set. */
typedef struct {
    Config *config;
    const char *conninfo;
    const char *archive_dir;
    const char *restore_command;
    const char *state_dir;
    bool live;
    int64_t live_delay_ms;
    NameList hold_for;
    size_t hold_quorum; /* how many of those must have a log; 0 for all */
    int64_t archive_lag_target_ms;
    int64_t rescan_ms;
    char node_name[128];
    SshAddress mining;
} Settings;

/* Call settings_free() after a failure too. */
MUST_CHECK bool settings_load(const Arguments *arguments, Settings *settings, Error *error);
void settings_free(Settings *settings);
/* Loads them around a command's work: `return settings_run(arguments, build, error);`. */
typedef int ShipCommand(const Settings *settings, const Arguments *arguments, Error *error);
int settings_run(const Arguments *arguments, ShipCommand *command, Error *error);

/* ERROR_CONFIG unless [source] has this key, which only some commands need. */
MUST_CHECK bool settings_require(const Settings *settings, const char *key, Error *error);
/* ERROR_CONFIG unless there is somewhere to get logs from. */
MUST_CHECK bool settings_require_logs(const Settings *settings, Error *error);
/* To the mining host's receiver. */
MUST_CHECK bool settings_connect(const Settings *settings, Link **link, Error *error);
