#include "miner/capture/control/outlook.h"

#include <errno.h>
#include <stdlib.h>

static void find_position(Outlook *outlook)
{
    const CommitPoint *point = &outlook->point;
    outlook->identity = point->identity;
    outlook->timeline = point->timeline;
    outlook->required = point->scn;
    for (size_t at = 0; outlook->required == 0 && at < outlook->build_count; at++) {
        const StoredBuild *build = &outlook->builds[at];
        if (build_use(point, NULL, build) != BUILD_PENDING)
            continue;
        outlook->identity = (LogIdentity){build->system_id, build->segment_size};
        outlook->timeline = build->timeline;
        outlook->required = build->start_scn;
    }
}

static bool look_at_logs(const char *home, Outlook *outlook, Error *error)
{
    Error failure = {0};
    if (!history_load(log_store_folder(home).text, outlook->timeline, &outlook->history, &failure) &&
        failure.system_code != ENOENT) {
        *error = failure;
        return false;
    }
    return survey_take(home, &outlook->history, outlook->identity.segment_size, outlook->required, &outlook->survey,
                       error);
}

bool outlook_take(const char *home, Outlook *outlook, Error *error)
{
    *outlook = (Outlook){0};
    if (!point_load(home, &outlook->point, error) ||
        !builds_of_home(home, &outlook->point, &outlook->builds, &outlook->build_count, error))
        return false;
    find_position(outlook);
    return outlook->required == 0 || look_at_logs(home, outlook, error);
}

void outlook_free(Outlook *outlook)
{
    point_free(&outlook->point);
    free(outlook->builds);
    history_free(&outlook->history);
    *outlook = (Outlook){0};
}
