#include "appliance/catalogs.h"
#include "appliance/rule_review.h"
#include "appliance/supervisor/supervisor.h"

static int run(const Arguments *arguments, Error *error)
{
    Home home;
    const bool opened = home_open(arguments, &home, error);
    if (opened) {
        catalogs_record(home.path.text);
        rules_review_sections(&home);
    }
    const bool done = opened && supervise(&home, arguments_flag(arguments, "once"), error);
    home_close(&home);
    return command_result(done, error);
}

static const Command RUN = {
    .name = "run",
    .summary = "capture, and run every consumer",
    .description = "A missing log or an unreachable target is waited for, and shown in \"placer status\". SIGHUP reads "
                   "placer.conf again and retries whatever has failed. SIGTERM stops within seconds.",
    .example = "placer run --once",
    .options =
        (const Option[]){{.name = "once", .help = "work off what has arrived and exit, 1 if anything is stuck"}, {0}},
    .run = run,
};
REGISTER_COMMAND(RUN);
