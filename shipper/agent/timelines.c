#include "common/base/log.h"
#include "common/wal/archive.h"
#include "shipper/agent/agent.h"
#include "shipper/archive/upload.h"
#include "shipper/source/identity.h"

enum {
    /* How long `run --once` gives the old primary's agent to find its server gone. */
    SUCCESSION_WAIT_MS = 15000,
    SUCCESSION_LOOK_MS = 500,
};

static bool load_from_archive(const Agent *agent, const char *name, Buffer *text, Error *error)
{
    Path path;
    return agent->settings->archive_dir && archive_find(agent->settings->archive_dir, name, &path) &&
           archive_load(path.text, HISTORY_MAX_SIZE, text, error);
}

static bool load_fetched(Agent *agent, const char *name, Buffer *text, Error *error)
{
    Path path;
    return fetch_log(agent, name, false, &path, error) && archive_load(path.text, HISTORY_MAX_SIZE, text, error) &&
           file_remove(path.text, error);
}

static bool load_from_server(Agent *agent, const char *name, Buffer *text, Error *error)
{
    Path path;
    return fetch_from_server(agent, name, &path, error) && archive_load(path.text, HISTORY_MAX_SIZE, text, error) &&
           file_remove(path.text, error);
}

static bool is_sound(uint32_t timeline, Buffer *text, Error *error)
{
    History history;
    const bool sound = history_parse(timeline, text->data, text->size, &history, error);
    history_free(&history);
    if (!sound)
        buffer_clear(text);
    return sound;
}

/* The server's own copy is the surest. */
static bool find_history(Agent *agent, uint32_t timeline, Buffer *text, Error *problem)
{
    const SegmentName name = history_name(timeline);
    const bool on_server = timeline <= agent->server.timeline;
    Error fault = {0};
    Error damage = {0};
    if ((on_server && !agent->settings->live && load_from_server(agent, name.text, text, &fault) &&
         is_sound(timeline, text, &damage)) ||
        (on_server && agent->stream.server.connection && !agent->stream.copying &&
         stream_fetch_history(&agent->stream, timeline, text, &fault) && is_sound(timeline, text, &damage)) ||
        (load_from_archive(agent, name.text, text, &damage) && is_sound(timeline, text, &damage)))
        return true;
    buffer_clear(text);
    if (load_fetched(agent, name.text, text, &fault) && is_sound(timeline, text, &damage))
        return true;
    if (damage.kind != 0)
        *problem = damage;
    else
        error_set(problem, ERROR_FAILED, "Put it in the archive; the promoted server has a copy in pg_wal.",
                  "timeline history \"%s\" is missing, and that timeline cannot be followed without it", name.text);
    return false;
}

/* Without a folder to list or a primary to ask, a promotion shows only by its history turning up. */
static uint32_t seek_newer(Agent *agent, uint32_t known)
{
    known = known > agent->fetched_timeline ? known : agent->fetched_timeline;
    if (!agent->settings->restore_command ||
        (agent->history_sought_at != 0 && clock_ms() - agent->history_sought_at < agent->settings->rescan_ms))
        return known;
    Buffer text = {0};
    Error ignored = {0};
    while (load_fetched(agent, history_name(known + 1).text, &text, &ignored)) {
        buffer_clear(&text);
        agent->fetched_timeline = ++known;
    }
    buffer_free(&text);
    agent->history_sought_at = clock_ms();
    return known;
}

static bool send_history(Agent *agent, uint32_t timeline, const Buffer *text, int64_t age_ms, Error *refusal,
                         Error *error)
{
    return upload_history(agent->link, timeline, text, agent->inventory.system_id, age_ms, refusal, error);
}

/* For `pg_waldump` and recovery. Capture needs only the newest, which names them all. */
static bool send_ancestors(Agent *agent, const History *history, Error *error)
{
    bool linked = true;
    for (size_t i = 0; linked && i + 1 < history->count; i++) {
        const uint32_t timeline = history->spans[i].timeline;
        Buffer text = {0};
        Error ignored = {0}, refusal = {0};
        if (!inventory_has_history(&agent->inventory, timeline) && find_history(agent, timeline, &text, &ignored))
            linked = send_history(agent, timeline, &text, 0, &refusal, error);
        if (refusal.kind != 0)
            problems_add(&agent->problems, &refusal);
        buffer_free(&text);
    }
    return linked;
}

/* How long ago, at least, this agent's primary left the timeline that the home follows. */
static int64_t age_of_fork(const Agent *agent, const History *history)
{
    const TimelineSpan *left = history_span(history, history_timeline(&agent->inventory.newest));
    if (!left || !agent->server.primary || agent->server.timeline != history_timeline(history))
        return 0;
    return identity_timeline_age_ms(agent->settings->conninfo, agent->link, left[1].timeline);
}

/* Sets *fork, unless the history cannot be had. */
static bool offer(Agent *agent, uint32_t timeline, Scn *fork, Error *refusal, Error *error)
{
    Buffer text = {0};
    History history = {0};
    bool linked = true;
    if (find_history(agent, timeline, &text, refusal) &&
        history_parse(timeline, text.data, text.size, &history, refusal)) {
        *fork = history_span(&history, timeline)->begin;
        linked = send_history(agent, timeline, &text, age_of_fork(agent, &history), refusal, error) &&
                 (refusal->kind != 0 || send_ancestors(agent, &history, error));
    }
    if (linked && refusal->kind == 0) {
        log_info("following timeline %u, which begins at %s", timeline, scn_text(*fork).text);
        live_stop(agent);
        history_free(&agent->inventory.newest);
        agent->inventory.newest = history;
        agent->seen_scn = agent->server.end;
        agent->waiting_since = 0;
        pass_again(agent, 0); /* a home that has passed the fork now wants earlier logs */
    } else {
        history_free(&history);
    }
    buffer_free(&text);
    return linked;
}

static bool offer_own(Agent *agent, uint32_t timeline, Error *error)
{
    Scn fork = 0;
    Error refusal = {0};
    if (!offer(agent, timeline, &fork, &refusal, error))
        return false;
    if (refusal.kind == 0)
        return true;
    problems_add(&agent->problems, &refusal);
    if (agent->waiting_since == 0)
        agent->waiting_since = clock_ms();
    if (refusal.kind == ERROR_TRANSIENT && clock_ms() - agent->waiting_since < SUCCESSION_WAIT_MS)
        pass_again(agent, SUCCESSION_LOOK_MS);
    return true;
}

/* A timeline that only the archive has is offered too: the receiver notes that it exists, or has the operator's word.
 */
static bool offer_stray(Agent *agent, uint32_t timeline, Error *error)
{
    const ServerState *server = &agent->server;
    Scn fork = 0;
    Error refusal = {0};
    if (!offer(agent, timeline, &fork, &refusal, error))
        return false;
    if (refusal.kind == 0)
        return true;
    /* A standby that is past the fork will never follow it. */
    if (!server->primary && (server->timeline == 0 || fork == 0 || server->end <= fork)) {
        agent->stray = refusal;
        agent->stray_timeline = timeline;
    } else if (agent->memo.stray_timeline != timeline) {
        log_warning("timeline %u in the archive is not followed, since the source goes on along timeline %u", timeline,
                    server->timeline);
        agent->memo.stray_timeline = timeline;
        agent->memo.stray_noticed_at = 0;
    }
    return true;
}

bool timelines_follow(Agent *agent, Error *error)
{
    const Inventory *inventory = &agent->inventory;
    const uint32_t held = history_timeline(&inventory->newest);
    uint32_t archived = agent->listing.newest_timeline > held ? agent->listing.newest_timeline : held;
    agent->stray.kind = 0;
    if (agent->server.timeline != 0 && archived > agent->server.timeline && archived != agent->memo.stray_timeline)
        survey_source(agent, true);
    if (!survey_is_told(agent))
        return true;
    if (agent->server.timeline > held)
        return offer_own(agent, agent->server.timeline, error);
    /* That of the first build, which may be older than the archive's newest. */
    if (history_timeline(&inventory->captured) > held)
        return offer_own(agent, history_timeline(&inventory->captured), error);
    if (agent->server.primary && agent->server.timeline < held) {
        Error problem;
        news_refuse_superseded(agent->settings->node_name, agent->server.timeline, held, &problem);
        problems_add(&agent->problems, &problem);
    }
    if (live_is_running(agent) || !(inventory->leading || agent->once))
        return true;
    if (!agent->server.primary)
        archived = seek_newer(agent, archived);
    return archived == held || offer_stray(agent, archived, error);
}

void timelines_report(Agent *agent)
{
    Memo *memo = &agent->memo;
    if (agent->stray.kind == 0 || agent->next_pass_ms == 0)
        return;
    const Scn end = scn_max(inventory_end(&agent->inventory, &agent->inventory.newest), agent->inventory.wanted_from);
    if (memo->stray_timeline != agent->stray_timeline) {
        memo->stray_timeline = agent->stray_timeline;
        memo->stray_noticed_at = end;
    }
    /* Logs that have come since show that the source went on. */
    if (end <= memo->stray_noticed_at)
        problems_add(&agent->problems, &agent->stray);
}
