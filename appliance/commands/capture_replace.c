#include "appliance/context.h"
#include "common/base/log.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/upgrade/replace.h"

#include <inttypes.h>
#include <stdio.h>

static bool accept_gap(const ReplacePlan *plan, const Arguments *arguments, Error *error)
{
    if (plan->gap.kind == 0)
        return true;
    if (!arguments_flag(arguments, "force")) {
        *error = plan->gap;
        return false;
    }
    log_warning("%s", plan->gap.message);
    return arguments_flag(arguments, "dry-run") ||
           arguments_confirm(arguments, error, "Go on, although consumers may miss changes?");
}

static bool replace_in_turn(const char *home, const Arguments *arguments, Error *error)
{
    ReplacePlan plan;
    const bool dry_run = arguments_flag(arguments, "dry-run");
    if (!replace_plan(home, &plan, error) || !accept_gap(&plan, arguments, error) ||
        (!dry_run && !replace_perform(home, &plan, error)))
        return false;
    printf("%s cluster %" PRIu64 ", mined to %s, with cluster %" PRIu64 " (PostgreSQL %d) from %s.\n",
           dry_run ? "Would replace" : "Replaced", plan.old_system_id, scn_text(plan.old_end).text,
           plan.first_build.system_id, plan.first_build.server_version / 10000,
           scn_text(plan.first_build.start_scn).text);
    puts(plan.gap.kind == 0
             ? "No change lies between the two."
             : "Changes may lie between the two: mend each apply with `placer compare NAME --converge`.");
    if (!dry_run)
        puts("Earlier backups of this home are of the old cluster: take a new one.");
    return true;
}

static int replace_source(const Home *home, const Arguments *arguments, Error *error)
{
    Turn turn;
    const bool done = turn_take(home->path.text, &turn, error) && replace_in_turn(home->path.text, arguments, error);
    turn_release(&turn);
    return command_result(done, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, replace_source, error);
}

static const Command REPLACE_SOURCE = {
    .name = "capture replace-source",
    .summary = "go on with the cluster that pg_upgrade made from the source",
    .description =
        "First mine the old cluster's log to its end, and run \"placer-ship build\" on the new cluster before "
        "anything writes to it. The consumers, the error queue and the history stay. It refuses if any "
        "change could lie between the two.",
    .example = "placer capture replace-source",
    .options = (const Option[]){{.name = "force", .help = "go on even if changes could lie between the two"},
                                OPTION_DRY_RUN,
                                OPTION_YES,
                                {0}},
    .run = run,
};
REGISTER_COMMAND(REPLACE_SOURCE);
