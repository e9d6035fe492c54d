#include "appliance/context.h"
#include "appliance/services/retention.h"
#include "apply/subscriber/range.h"
#include "common/queue/search.h"
#include "miner/capture/control/control.h"
#include "miner/retention/positions.h"
#include "miner/retention/purge.h"
#include "miner/retention/queue_holds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_first_scn(const char *home, const Arguments *arguments, Scn *scn, Error *error)
{
    const char *text = arguments_value(arguments, "first-scn");
    RetentionPositions positions;
    if (!text)
        return true;
    Timestamp time;
    if (!range_parse_bound("--first-scn", text, scn, &time, error) ||
        (time != 0 && !queue_find_time(home, time, scn, error)))
        return false;
    return retention_positions(home, &positions, error) &&
           (*scn <= positions.own.scn ||
            error_set(error, ERROR_FAILED,
                      "`placer status` shows the required checkpoint, which is the highest allowed.",
                      "cannot move the first SCN to %s: everything from %s on is held by %s", text,
                      scn_text(positions.own.scn).text, positions.own.reason));
}

static bool purge_and_say(const char *home, const RetentionSettings *settings, const PurgeRequest *request,
                          Error *error)
{
    Purged purged = {0};
    uint64_t versions = 0;
    /* The logs after the newest restart point go too, so a new one is taken: last, when there is room for it. */
    if (!queue_enforce_max_hold(home, settings, request->dry_run, error) ||
        !purge_home(home, settings, request, &purged, error) ||
        (!request->dry_run && !control_save_restart_point(home, error)))
        return false;
    if (!request->dry_run && request->first_scn != 0 &&
        (!purge_history(home, request->first_scn, &versions, error) ||
         !purge_home(home, settings, request, &purged, error)))
        return false;
    Buffer text = {0};
    purged_describe(&purged, &text);
    printf("%s %s.\n", request->dry_run ? "Would purge" : "Purged", buffer_text(&text));
    buffer_free(&text);
    if (request->first_scn != 0 && request->dry_run)
        printf("Would drop the definitions that were replaced by %s.\n", scn_text(request->first_scn).text);
    else if (request->first_scn != 0)
        printf("Dropped %" PRIu64 " definitions that were replaced by %s.\n", versions,
               scn_text(request->first_scn).text);
    return true;
}

static int purge(const Home *home, const Arguments *arguments, Error *error)
{
    const RetentionSettings settings = retention_settings(home->config);
    PurgeRequest request = {.before = INT64_MAX, .dry_run = arguments_flag(arguments, "dry-run")};
    const bool done =
        read_first_scn(home->path.text, arguments, &request.first_scn, error) &&
        (request.dry_run ||
         arguments_confirm(arguments, error, "Remove every log and queue file that nothing needs now?")) &&
        purge_and_say(home->path.text, &settings, &request, error);
    free(settings.consumers);
    return command_result(done, error);
}

static int run(const Arguments *arguments, Error *error)
{
    return home_run(arguments, purge, error);
}

static const Command PURGE = {
    .name = "retention purge",
    .summary = "remove from the home what nothing needs now, whatever `keep` says",
    .description = "What goes can no longer be read with \"placer mine\" or \"placer poll --from\". The source's "
                   "archive is not touched.",
    .example = "placer retention purge --dry-run",
    .options =
        (const Option[]){{.name = "first-scn", .value = "SCN|TIME", .help = "drop the dictionary's older history too"},
                         OPTION_DRY_RUN,
                         OPTION_YES,
                         {0}},
    .run = run,
};
REGISTER_COMMAND(PURGE);
