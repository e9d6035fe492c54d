#include "miner/repair/repair.h"

#include "appliance/context.h"

static int repair(const Home *home, const Arguments *arguments, Error *error)
{
    Findings findings = {0};
    if (!repair_home(home->path.text, home->config, arguments_flag(arguments, "dry-run"), &findings, error))
        findings_add_error(&findings, "home", error);
    else if (!findings.list)
        findings_add(&findings, FINDING_OK, "home", NULL, "nothing is damaged");
    return findings_finish(&findings, arguments_flag(arguments, "json"));
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, repair, error);
}

static const Command REPAIR = {
    .name = "repair",
    .summary = "find damaged files in the home, and make them again",
    .description = "It works while placer runs, and capture waits meanwhile. A damaged dictionary, spill file or queue "
                   "file is mined again from a restart point. If something cannot be made again, it says what to "
                   "build or load. The exit code is 1 if damage remains.",
    .example = "placer repair --dry-run",
    .options = (const Option[]){{.name = "dry-run", .help = "only name the damage"}, OPTION_JSON, {0}},
    .run = run,
};
REGISTER_COMMAND(REPAIR);
