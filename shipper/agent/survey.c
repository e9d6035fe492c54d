#include "common/base/log.h"
#include "shipper/agent/agent.h"

#include <inttypes.h>

enum {
    LOOKS_PER_LAG_TARGET = 4,
    STREAMING_RESCAN_MS = 60000,
    NAMES_LISTED_PER_MS = 5,
};

/* Without live, each look costs the source a new connection. */
static int64_t probe_pause(const Settings *settings)
{
    const int64_t pause = settings->archive_lag_target_ms / LOOKS_PER_LAG_TARGET;
    return pause > 0 && pause < NEWS_PROBE_MS ? pause : NEWS_PROBE_MS;
}

static bool keep_lag_target(Agent *agent, const Server *server, Error *error)
{
    const Settings *settings = agent->settings;
    Scn end = 0;
    if (settings->archive_lag_target_ms == 0 || !agent->server.primary || !agent->inventory.leading ||
        agent->server.system_id != agent->inventory.system_id ||
        !lag_target_is_due(&agent->lag_target, &agent->server, agent->inventory.segment_size,
                           settings->archive_lag_target_ms, probe_pause(settings)))
        return true;
    if (!server_switch_log(server, &end, error))
        return false;
    lag_target_reset(&agent->lag_target);
    return true;
}

static bool probe_by_sql(Agent *agent, Error *error)
{
    Server server;
    agent->server = (ServerState){0};
    const bool probed = server_connect(&server, agent->settings->conninfo, agent->link, error) &&
                        server_probe(&server, &agent->server, error) && keep_lag_target(agent, &server, error);
    server_close(&server);
    return probed;
}

static bool check_cluster(Agent *agent, Error *error)
{
    const uint64_t found = agent->server.system_id;
    if (agent->inventory.system_id == 0 || found == agent->inventory.system_id)
        return true;
    agent->server = (ServerState){0};
    return error_set(error, ERROR_FAILED,
                     "Check conninfo and [mining]. After a major upgrade, run `placer-ship build` and then "
                     "`placer capture replace-source`.",
                     "the source is another cluster than the mining home's: its system id is %" PRIu64 ", not %" PRIu64,
                     found, agent->inventory.system_id);
}

bool survey_is_told(const Agent *agent)
{
    const ServerState *server = &agent->server, *told = &agent->told;
    return server->timeline == told->timeline && server->primary == told->primary &&
           identity_equal(&server->identity, &told->identity);
}

void survey_note_life(Agent *agent, Scn scn, int64_t at)
{
    agent->seen_at = agent->seen_scn == 0 || at > agent->seen_at ? at : agent->seen_at;
    agent->seen_scn = scn;
}

void survey_source(Agent *agent, bool now)
{
    const Settings *settings = agent->settings;
    if (!settings->conninfo || live_is_running(agent))
        return;
    if (settings->archive_lag_target_ms > 0 && !agent->once)
        pass_again(agent, probe_pause(settings));
    now |= agent->inventory.contested;
    if (!now && !settings->live && agent->probed_at != 0 && clock_ms() - agent->probed_at < probe_pause(settings))
        return;
    const uint32_t timeline = agent->server.timeline;
    Error fault = {0};
    agent->probed_at = clock_ms();
    const bool probed = settings->live
                            ? stream_identify(&agent->stream, settings->conninfo, agent->link, &agent->server, &fault)
                            : probe_by_sql(agent, &fault);
    agent->server_fault = probed && check_cluster(agent, &fault) ? (Error){0} : fault;
    if (agent->server.timeline != 0)
        survey_note_life(agent, agent->server.end, agent->probed_at);
    if (!survey_is_told(agent))
        pass_again(agent, 0);
    /* Positions past a fork mean something else now. */
    if (agent->server.timeline != 0 && agent->server.timeline != timeline) {
        hold_free(&agent->hold);
        agent->gone_before = 0;
    }
}

/* The next log is looked up by its name. A listing only shows gaps and timelines, so a huge folder gets fewer. */
static bool listing_is_due(const Agent *agent)
{
    const int64_t age = clock_ms() - agent->listed_at;
    /* A stream that is well needs no archive, which is looked at only to see that it could stand in. */
    if (agent->listed_at != 0 && live_is_running(agent) && !pass_has_holes(agent) &&
        listing_is_filled(&agent->listing, agent->memo.filled_folder) && !listing_ends_unreadable(&agent->listing) &&
        age < STREAMING_RESCAN_MS)
        return false;
    return agent->listed_at == 0 || (age >= (int64_t)(agent->listing.name_count / NAMES_LISTED_PER_MS) &&
                                     (agent->archive_has_changed || age >= agent->settings->rescan_ms));
}

void survey_archive(Agent *agent)
{
    const Settings *settings = agent->settings;
    if (!settings->archive_dir || !listing_is_due(agent))
        return;
    agent->archive_has_changed = false;
    Error fault = {0};
    const bool listed = listing_take(&agent->listing, settings->archive_dir, agent->inventory.segment_size,
                                     agent->inventory.wanted_from, &fault);
    agent->listing_fault = listed ? (Error){0} : fault;
    agent->listed_at = clock_ms();
    if (agent->listing.last[0])
        agent->memo.filled_folder = agent->listing.folder_id;
}

/* `run --once` ships what exists, and with the server stopped that is the archive. */
static bool is_only_down(const Agent *agent)
{
    const Settings *settings = agent->settings;
    return agent->server_fault.kind == ERROR_TRANSIENT && (settings->archive_dir || settings->restore_command) &&
           (!settings->live || PQping(settings->conninfo) != PQPING_OK);
}

void survey_report(Agent *agent)
{
    if (agent->listing_fault.kind != 0)
        problems_add(&agent->problems, &agent->listing_fault);
    if (agent->stream_fault.kind != 0 && agent->server_fault.kind == 0)
        problems_add(&agent->problems, &agent->stream_fault);
    if (agent->server_fault.kind == 0)
        return;
    if (!agent->once || !is_only_down(agent))
        problems_add(&agent->problems, &agent->server_fault);
    else if (agent->next_pass_ms < 0)
        log_warning("only the archive was shipped: %s", agent->server_fault.message);
}
