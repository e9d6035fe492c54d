#include "common/base/log.h"
#include "common/wal/archive.h"
#include "shipper/agent/agent.h"
#include "shipper/archive/upload.h"

static bool load_from_archive(const Agent *agent, const char *name, Buffer *text, Error *error)
{
    Path path;
    return agent->settings->archive_dir && archive_find(agent->settings->archive_dir, name, &path) &&
           archive_load(path.text, HISTORY_MAX_SIZE, text, error);
}

static bool load_fetched(Agent *agent, const char *name, bool from_server, Buffer *text, Error *error)
{
    Path path;
    return fetch_log(agent, name, from_server, &path, error) &&
           archive_load(path.text, HISTORY_MAX_SIZE, text, error) && file_remove(path.text, error);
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
    if ((on_server && agent->stream.server.connection && !agent->stream.copying &&
         stream_fetch_history(&agent->stream, timeline, text, &fault) && is_sound(timeline, text, &damage)) ||
        (load_from_archive(agent, name.text, text, &damage) && is_sound(timeline, text, &damage)))
        return true;
    buffer_clear(text);
    if (load_fetched(agent, name.text, on_server, text, &fault) && is_sound(timeline, text, &damage))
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
    if (!agent->settings->restore_command ||
        (agent->history_sought_at != 0 && clock_ms() - agent->history_sought_at < agent->settings->rescan_ms))
        return known;
    Buffer text = {0};
    Error ignored = {0};
    while (load_fetched(agent, history_name(known + 1).text, false, &text, &ignored)) {
        buffer_clear(&text);
        known++;
    }
    buffer_free(&text);
    agent->history_sought_at = clock_ms();
    return known;
}

static void pass_over(Agent *agent, uint32_t timeline)
{
    log_warning("timeline %u in the archive is not followed, since the source goes on along timeline %u", timeline,
                agent->server.timeline);
    agent->memo.passed_over = timeline;
}

/* A standby that is past the fork will never follow it, and is the better witness. */
static bool server_contradicts(const Agent *agent, const History *history)
{
    const ServerState *server = &agent->server;
    const TimelineSpan *span = history_span(history, server->timeline);
    return server->timeline != 0 && server->timeline < history_timeline(history) && span && server->end > span->end;
}

/* A primary knows its timeline. A newer one in its archive is that of a copy, such as a trial of a restore. */
static uint32_t choose_timeline(Agent *agent)
{
    const uint32_t held = history_timeline(&agent->inventory.newest);
    const uint32_t archived = agent->listing.newest_timeline;
    Memo *memo = &agent->memo;
    if (agent->server.primary && archived > agent->server.timeline && archived > memo->passed_over)
        survey_source(agent, true);
    const uint32_t known = agent->server.timeline > held ? agent->server.timeline : held;
    if (agent->server.primary) {
        if (archived > known && archived > memo->passed_over)
            pass_over(agent, archived);
        return known;
    }
    if (live_is_running(agent))
        return known;
    const uint32_t newest = archived > known ? archived : known;
    const uint32_t found = seek_newer(agent, newest > memo->passed_over ? newest : memo->passed_over);
    return found > memo->passed_over ? found : known;
}

static bool send_history(Agent *agent, uint32_t timeline, const Buffer *text, bool *stored, Error *error)
{
    Error refusal = {0};
    if (!upload_history(agent->link, timeline, text, agent->inventory.system_id, &refusal, error))
        return false;
    *stored = refusal.kind == 0;
    if (!*stored)
        problems_add(&agent->problems, &refusal);
    return true;
}

/* Oldest first, for `pg_waldump` and recovery. Capture needs only the newest, which names them all. */
static bool send_ancestors(Agent *agent, const History *history, Error *error)
{
    bool linked = true;
    for (size_t i = 0; linked && i + 1 < history->count; i++) {
        const uint32_t timeline = history->spans[i].timeline;
        Buffer text = {0};
        Error ignored = {0};
        bool stored = false;
        if (!inventory_has_history(&agent->inventory, timeline) && find_history(agent, timeline, &text, &ignored))
            linked = send_history(agent, timeline, &text, &stored, error);
        buffer_free(&text);
    }
    return linked;
}

static bool move_to(Agent *agent, uint32_t timeline, Error *error)
{
    Buffer text = {0};
    History history = {0};
    Error problem = {0};
    bool linked = true;
    bool stored = false;
    if (!find_history(agent, timeline, &text, &problem) ||
        !history_parse(timeline, text.data, text.size, &history, &problem))
        problems_add(&agent->problems, &problem);
    else if (server_contradicts(agent, &history))
        pass_over(agent, timeline);
    else
        linked = send_ancestors(agent, &history, error) && send_history(agent, timeline, &text, &stored, error);
    if (stored) {
        log_info("following timeline %u, which begins at %s", timeline,
                 scn_text(history_span(&history, timeline)->begin).text);
        live_stop(agent);
        history_free(&agent->inventory.newest);
        agent->inventory.newest = history;
        pass_again(agent, 0); /* a home that has passed the fork now wants earlier logs */
    } else {
        history_free(&history);
    }
    buffer_free(&text);
    return linked;
}

static void check_not_abandoned(Agent *agent)
{
    const uint32_t followed = history_timeline(&agent->inventory.newest);
    if (!agent->server.primary || agent->server.timeline >= followed)
        return;
    Error problem;
    error_set(&problem, ERROR_FAILED,
              "Another server has been promoted. Run an agent there, and make this server its standby.",
              "the source is a primary on timeline %u, but the mining host has gone on to timeline %u",
              agent->server.timeline, followed);
    problems_add(&agent->problems, &problem);
}

bool timelines_follow(Agent *agent, Error *error)
{
    const uint32_t timeline = choose_timeline(agent);
    if (agent->inventory.leading || agent->once) {
        if (timeline > history_timeline(&agent->inventory.newest) && !move_to(agent, timeline, error))
            return false;
    }
    check_not_abandoned(agent);
    return true;
}
