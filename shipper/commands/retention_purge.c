#include "common/base/log.h"
#include "common/base/text.h"
#include "shipper/retention/purge.h"

#include <stdio.h>
#include <unistd.h>

static bool read_plan(const Settings *settings, const Arguments *arguments, PurgePlan *plan, Error *error)
{
    const char *keep_from = arguments_value(arguments, "keep-from");
    const bool for_backups = keep_from || arguments_value(arguments, "keep");
    *plan = (PurgePlan){.folder = settings->archive_dir, .keep_from = keep_from ? basename(keep_from) : NULL};
    if (for_backups == arguments_flag(arguments, "no-backups"))
        return error_set(error, ERROR_CONFIG,
                         "Give --keep-from SEGMENT or --keep DURATION for what they need, or else --no-backups.",
                         for_backups ? "--no-backups contradicts what is to be kept for backups"
                                     : "backups may share the archive, and their logs must stay too");
    return (!keep_from || retention_check_name(keep_from, error)) &&
           arguments_duration(arguments, "keep", &plan->keep_ms, error) &&
           settings_require(settings, "archive_dir", error);
}

static bool confirm(const Retention *retention, const PurgePlan *plan, const Arguments *arguments, Error *error)
{
    PurgeTally tally;
    if (arguments_flag(arguments, "yes") || !isatty(STDIN_FILENO))
        return true;
    return purge_archive(retention, plan, &tally, error) &&
           (tally.files == 0 || arguments_confirm(arguments, error, "Delete %zu logs (%s) from \"%s\"?", tally.files,
                                                  size_text(tally.bytes).text, plan->folder));
}

static bool carry_out(const Retention *retention, PurgePlan *plan, const Arguments *arguments, Error *error)
{
    const bool dry_run = arguments_flag(arguments, "dry-run");
    PurgeTally tally;
    if (!dry_run && !confirm(retention, plan, arguments, error))
        return false;
    plan->list = dry_run;
    plan->remove = !dry_run;
    if (!purge_archive(retention, plan, &tally, error))
        return false;
    printf("%s %zu log%s (%s)\n", dry_run ? "would delete" : "deleted", tally.files, tally.files == 1 ? "" : "s",
           size_text(tally.bytes).text);
    if (tally.strangers > 0)
        log_warning("kept %zu older files that are another cluster's, or have no header to say whose", tally.strangers);
    return true;
}

static int purge(const Settings *settings, const Arguments *arguments, Error *error)
{
    Retention retention;
    PurgePlan plan;
    if (!read_plan(settings, arguments, &plan, error) || !retention_choose(&retention, arguments, error))
        return EXIT_USAGE;
    const int code = retention_ask(&retention, settings, error)
                         ? command_result(carry_out(&retention, &plan, arguments, error), error)
                         : EXIT_CANNOT_TELL;
    retention_close(&retention);
    return code;
}

static int run_purge(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, purge, error);
}

static const Command PURGE = {
    .name = "retention purge",
    .summary = "delete archived logs that capture no longer needs",
    .description = "Backups share the archive, so it has to be told what they need. It deletes only segments of the "
                   "home's cluster and of capture's timeline history, and nothing if the mining host cannot be asked "
                   "(exit 3). It never runs by itself.",
    .example = "placer-ship retention purge --keep-from 000000010000000000000040 --dry-run",
    .options =
        (const Option[]){
            {.name = "keep-from", .value = "SEGMENT", .help = "keep this log and later ones, for the oldest backup"},
            {.name = "keep", .value = "DURATION", .help = "keep logs that were archived within this time"},
            {.name = "no-backups", .help = "no backup needs this archive"},
            OPTION_POLICY,
            OPTION_DRY_RUN,
            OPTION_YES,
            {0}},
    .run = run_purge,
};
REGISTER_COMMAND(PURGE);
