#include "shipper/agent/folder.h"

#include "common/io/modified.h"
#include "shipper/agent/agent.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* An archiver may write under a name of its own first, and NFS may be slow to show a new file. */
    GRACE_MS = 3000,
    LOOK_MS = 250,
    SMALLEST_SEGMENT_SIZE = 1 << 20,
};

/* A look that is too early to tell asks for another. */
static bool has_lasted(Agent *agent, int64_t ms)
{
    if (ms < GRACE_MS)
        pass_again(agent, LOOK_MS);
    return ms >= GRACE_MS;
}

bool folder_lacks(Agent *agent, SegmentId id)
{
    if (agent->lacked != id.start) {
        agent->lacked = id.start;
        agent->lacked_since = clock_ms();
    }
    return has_lasted(agent, clock_ms() - agent->lacked_since);
}

/* Negative if it has gone. */
static int64_t unreadable_age_ms(const Listing *listing, const char *folder)
{
    const Timestamp modified = path_modified(path_format("%s/%s", folder, listing->last_unreadable).text);
    return modified != 0 ? llabs(clock_now() - modified) / 1000 : -1;
}

static void report_unreadable(Agent *agent)
{
    const int64_t age_ms = unreadable_age_ms(&agent->listing, agent->settings->archive_dir);
    agent->archive_has_changed |= age_ms < 0;
    if (age_ms < 0 || !has_lasted(agent, age_ms))
        return;
    Error problem;
    listing_refuse_unreadable(&agent->listing, agent->settings->archive_dir, &problem);
    problems_add(&agent->problems, &problem);
}

/* A stream says nothing of the archiver, so that takes a connection of its own. */
static bool archiver_has_worked(Agent *agent)
{
    ServerState state = agent->server;
    Error ignored = {0};
    if (agent->settings->live && !agent->archiver_has_worked &&
        (agent->archiver_asked_at == 0 || clock_ms() - agent->archiver_asked_at > NEWS_PROBE_MS)) {
        agent->archiver_asked_at = clock_ms();
        if (!server_look_at(agent->settings->conninfo, agent->link, &state, &ignored))
            return false;
    }
    if (log_name_kind(state.archived.text) == LOG_NAME_SEGMENT && !agent->archiver_has_worked) {
        /* The listing is older than this news. */
        agent->archiver_has_worked = true;
        agent->listed_at = 0;
        survey_archive(agent);
    }
    return agent->archiver_has_worked;
}

void folder_report(Agent *agent)
{
    const Settings *settings = agent->settings;
    if (!settings->archive_dir || settings->restore_command || agent->listing_fault.kind != 0)
        return;
    if (listing_ends_unreadable(&agent->listing)) {
        report_unreadable(agent);
        return;
    }
    const uint64_t filled = agent->memo.filled_folder;
    /* Asking the archiver may list the folder again. */
    if (listing_is_filled(&agent->listing, filled) || (agent->server.timeline != 0 && !archiver_has_worked(agent)) ||
        agent->listing_fault.kind != 0 || listing_is_filled(&agent->listing, filled))
        return;
    Error problem;
    listing_refuse_empty(settings->archive_dir, &problem);
    problems_add(&agent->problems, &problem);
}

bool folder_check(const Settings *settings, const ServerState *server, Error *error)
{
    const char *folder = settings->archive_dir;
    Listing listing = {0};
    /* No position is wanted, so any segment size does. */
    bool sound = !folder || listing_take(&listing, folder, SMALLEST_SEGMENT_SIZE, SCN_MAX, error);
    if (sound && folder && !settings->restore_command) {
        const bool is_archived = strncmp(listing.last_unreadable, server->archived.text, SEGMENT_NAME_LENGTH) <= 0;
        if (listing_ends_unreadable(&listing))
            sound = (listing.last[0] && !is_archived && unreadable_age_ms(&listing, folder) < GRACE_MS) ||
                    listing_refuse_unreadable(&listing, folder, error);
        else if (server->timeline == 0 || log_name_kind(server->archived.text) == LOG_NAME_SEGMENT)
            sound = listing_is_filled(&listing, memo_load(settings->state_dir).filled_folder) ||
                    listing_refuse_empty(folder, error);
    }
    listing_free(&listing);
    return sound;
}
