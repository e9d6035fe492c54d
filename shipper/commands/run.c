#include "shipper/agent/run.h"
#include "common/base/log.h"
#include "common/base/signals.h"

/* Settings that cannot be used leave the old ones in force. */
static void reload(const Arguments *arguments, Settings *settings)
{
    Settings fresh;
    Error error = {0};
    if (settings_load(arguments, &fresh, &error) && settings_require_logs(&fresh, &error)) {
        settings_free(settings);
        *settings = fresh;
        log_info("reloaded %s", settings->config->path);
        return;
    }
    settings_free(&fresh);
    error_prefix(&error, "the old settings stay");
    log_error(&error);
}

static int run(const Arguments *arguments, Error *error)
{
    const bool once = arguments_flag(arguments, "once");
    Settings settings;
    signals_install();
    log_set_timestamps(!once);
    bool done =
        settings_load(arguments, &settings, error) && agent_run(&settings, once ? AGENT_ONCE : AGENT_STARTING, error);
    while (done && !once && !stop_requested()) {
        reload(arguments, &settings);
        done = agent_run(&settings, AGENT_RELOADED, error);
    }
    settings_free(&settings);
    return command_result(done, error);
}

static const Command RUN = {
    .name = "run",
    .summary = "ship archived logs, and with live = on the log being written",
    .description = "It sends whatever the mining host lacks, from the archive folder, the server or restore_command, "
                   "and waits out any failure. It may run on every node of a cluster: one ships, and the others stand "
                   "by. SIGHUP reloads the settings, and SIGTERM stops it.",
    .example = "placer-ship run --once",
    .options =
        (const Option[]){{.name = "once", .help = "ship what exists and exit, with 1 if a log is missing or bad"}, {0}},
    .run = run,
};
REGISTER_COMMAND(RUN);
