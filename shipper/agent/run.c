#include "shipper/agent/run.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/wire/news.h"
#include "common/wire/peer.h"
#include "shipper/agent/agent.h"
#include "shipper/archive/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUSY_ASK_MS = 1000,
    IDLE_ASK_MS = 2500,
    SHORTEST_ASK_MS = 20,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 5000,
};

typedef enum {
    ROLE_UNKNOWN,
    ROLE_SHIPPING,
    ROLE_STANDING_BY,
} Role;

typedef struct {
    Agent agent;
    ArchiveEvents events;
    Memo saved_memo;
    Problems logged;
    Role logged_role;
    bool has_connected;
    bool reloading;
    bool finished; /* with once */
    bool answer_due;
    int64_t asked_at;
    int64_t passed_at;
    int64_t streamed_at;
    bool link_is_ready;
} Run;

static bool is_ending(Run *run)
{
    run->reloading |= !run->agent.once && reload_requested();
    return run->finished || run->reloading || stop_requested();
}

static void publish(Run *run, const char *state)
{
    Agent *agent = &run->agent;
    if (!agent->once) {
        problems_log_changes(&agent->problems, &run->logged);
        run->logged = agent->problems;
    }
    snprintf(agent->memo.state, sizeof agent->memo.state, "%s", state);
    agent->memo.problem = agent->problems.count > 0 ? agent->problems.list[0] : (Error){0};
    memo_save(agent->settings->state_dir, &agent->memo, &run->saved_memo);
}

static bool ask(Run *run, Error *error)
{
    Agent *agent = &run->agent;
    AgentNews news = server_news(&agent->server);
    news.seen_scn = agent->seen_scn;
    news.seen_ms_ago = agent->seen_scn != 0 ? clock_ms() - agent->seen_at : 0;
    news.streaming = agent->stream.copying;
    news.problem = agent->problems.count > 0 ? agent->problems.list[0] : (Error){0};
    agent->told = agent->server;
    json_t *request = json_object();
    tree_set(request, "agent", news_to_tree(&news));
    agent->streamed_when_asked = live_is_running(agent) ? agent->stream.position : 0;
    agent->has_sent = false;
    run->asked_at = clock_ms();
    run->answer_due = true;
    return link_send_tree(agent->link, FRAME_ASK, request, error);
}

static int64_t ask_due_at(const Run *run)
{
    const Agent *agent = &run->agent;
    const bool busy = agent->has_sent || agent->problems.count > 0;
    int64_t pause = busy ? BUSY_ASK_MS : IDLE_ASK_MS;
    if (!live_is_running(agent) && agent->settings->rescan_ms < pause)
        pause = agent->settings->rescan_ms;
    if (agent->next_pass_ms >= 0 && agent->next_pass_ms < pause)
        pause = agent->next_pass_ms;
    const int64_t earliest = agent->once ? 0 : run->asked_at + SHORTEST_ASK_MS;
    return run->passed_at + pause > earliest ? run->passed_at + pause : earliest;
}

static void log_role(Run *run)
{
    const Agent *agent = &run->agent;
    const Role role = agent->inventory.leading ? ROLE_SHIPPING : ROLE_STANDING_BY;
    if (agent->once || role == run->logged_role)
        return;
    run->logged_role = role;
    if (role == ROLE_SHIPPING)
        log_info("shipping to \"%s\"", agent->settings->mining.host);
    else
        log_info("standing by: the agent on \"%s\" is shipping", agent->inventory.leader);
}

static bool take_answer(Run *run, const Frame *frame, Error *error)
{
    Agent *agent = &run->agent;
    if (!run->answer_due)
        return frame_refuse(frame, error);
    if (!peer_read_inventory(frame, &agent->inventory, error))
        return false;
    run->answer_due = false;
    log_role(run);
    /* A stream that has ended since the question has sent more than the answer shows. */
    if (agent->has_sent && !live_is_running(agent))
        return ask(run, error);
    const size_t problem_count = agent->problems.count;
    if (!pass_run(agent, error))
        return false;
    run->passed_at = clock_ms();
    run->finished = agent->once && agent->next_pass_ms < 0 && !live_is_running(agent);
    if (!agent->once && agent->problems.count != problem_count)
        pass_again(agent, 0);
    publish(run, !agent->inventory.leading ? "standing by" : agent->stream.copying ? "streaming" : "shipping");
    return true;
}

/* How long to leave the stream alone: -1 for until it has more. Commits in quick succession are left to gather and
 * share one frame, since it is wake-ups that cost production most. */
static int64_t stream_pause(Run *run, bool just_sent, int64_t now)
{
    const Agent *agent = &run->agent;
    const int64_t delay = agent->settings->live_delay_ms;
    const bool in_quick_succession = delay > 0 && now - run->streamed_at <= 2 * delay;
    if (just_sent)
        run->streamed_at = now;
    if (stream_pending(&agent->stream) > 0)
        return agent->hold.due_at > now ? agent->hold.due_at - now : 0;
    if (agent->stream.has_more)
        return 0;
    return just_sent && in_quick_succession ? delay : -1;
}

static void await_work(Run *run, bool just_sent)
{
    Agent *agent = &run->agent;
    const char *folder = agent->settings->archive_dir;
    const int64_t now = clock_ms();
    const int64_t pause = agent->stream.copying ? stream_pause(run, just_sent, now) : -1;
    struct pollfd waits[] = {
        {.fd = pause < 0 ? stream_descriptor(&agent->stream) : -1, .events = POLLIN},
        {.fd = folder && !agent->once ? archive_events_descriptor(&run->events, folder) : -1, .events = POLLIN},
    };
    int64_t timeout = run->answer_due ? BUSY_ASK_MS : ask_due_at(run) - now;
    if (pause >= 0 && pause < timeout)
        timeout = pause;
    run->link_is_ready = link_wait(agent->link, waits, LENGTH_OF(waits), timeout);
    if (waits[1].revents == 0)
        return;
    archive_events_drain(&run->events);
    agent->archive_has_changed = true;
    if (!agent->stream.copying || agent->problems.count > 0)
        pass_again(agent, 0);
}

/* A send can take in what the other end has said, so the socket alone does not tell. But whatever matters is there when
 * an answer is due, which spares each commit the system calls. */
static bool hear(Run *run, Frame *frame, Error *error)
{
    *frame = (Frame){0};
    if (!run->link_is_ready && !run->answer_due)
        return true;
    return link_poll(run->agent.link, frame, error) && (frame->kind != 0 || link_check_alive(run->agent.link, error));
}

static bool turn(Run *run, Error *error)
{
    Agent *agent = &run->agent;
    const Scn position = agent->stream.position;
    Frame frame;
    if (!live_pump(agent, error) || !link_keep_alive(agent->link, error) ||
        (!run->answer_due && clock_ms() >= ask_due_at(run) && !ask(run, error)) || !hear(run, &frame, error))
        return false;
    if (frame.kind != 0)
        return take_answer(run, &frame, error);
    await_work(run, agent->stream.position != position);
    return true;
}

/* So that the mining host shows how the last pass ended. */
static bool say_last_news(Run *run, Error *error)
{
    Frame frame;
    return ask(run, error) && link_receive(run->agent.link, &frame, error) &&
           peer_read_inventory(&frame, &run->agent.inventory, error);
}

static bool converse(Run *run, Error *error)
{
    Agent *agent = &run->agent;
    if (!settings_connect(agent->settings, &agent->link, error))
        return false;
    run->has_connected = true;
    run->answer_due = false;
    agent->problems.count = 0;
    link_set_stalled(agent->link, live_mind, agent);
    bool linked = peer_ask(agent->link, &agent->inventory, error);
    if (linked)
        survey_source(agent, true);
    linked = linked && ask(run, error);
    while (linked && !is_ending(run))
        linked = turn(run, error);
    linked = linked && (!run->finished || say_last_news(run, error));
    stream_close(&agent->stream);
    hold_free(&agent->hold);
    link_close(agent->link);
    agent->link = NULL;
    agent->ahead = (SentAhead){0};
    return linked;
}

static void note_failure(Run *run, const Error *error)
{
    run->agent.problems = (Problems){.list = {*error}, .count = 1};
    publish(run, "connecting");
}

static bool run_once(Run *run, Error *error)
{
    const Agent *agent = &run->agent;
    const bool linked = converse(run, error);
    log_progress_end();
    if (!linked) {
        note_failure(run, error);
        return false;
    }
    if (!run->finished)
        return error_set(error, ERROR_TRANSIENT, NULL, "stopped before all was shipped");
    const Scn end = inventory_end(&agent->inventory, &agent->inventory.newest);
    if (end != 0)
        log_info("shipped %" PRIu64 " archived log%s; the mining host's logs end at %s", agent->segments_sent,
                 agent->segments_sent == 1 ? "" : "s", scn_text(end).text);
    for (size_t i = 1; i < agent->problems.count; i++)
        log_error(&agent->problems.list[i]);
    if (agent->problems.count > 0)
        *error = agent->problems.list[0];
    return agent->problems.count == 0;
}

static bool run_until_told(Run *run, AgentMode mode, Error *error)
{
    for (int64_t pause = FIRST_RETRY_MS; !is_ending(run);) {
        const int64_t began = clock_ms();
        if (converse(run, error) || is_ending(run))
            break;
        if (error->kind == ERROR_CONFIG && mode == AGENT_STARTING && !run->has_connected)
            return false;
        note_failure(run, error);
        pause = clock_ms() - began > LONGEST_RETRY_MS ? FIRST_RETRY_MS : pause * 2;
        pause = pause < LONGEST_RETRY_MS ? pause : LONGEST_RETRY_MS;
        signals_sleep(pause);
    }
    return true;
}

bool agent_run(const Settings *settings, AgentMode mode, Error *error)
{
    File lock = {0};
    if (!settings_require_logs(settings, error) || !memo_lock(settings->state_dir, &lock, error))
        return false;
    Run *run = memory_zeroed(1, sizeof *run);
    Agent *agent = &run->agent;
    agent->settings = settings;
    agent->once = mode == AGENT_ONCE;
    agent->hold = hold_new(settings);
    agent->memo = run->saved_memo = memo_load(settings->state_dir);
    agent->memo.state[0] = '\0';
    const bool done = agent->once ? run_once(run, error) : run_until_told(run, mode, error);
    archive_events_stop(&run->events);
    inventory_free(&agent->inventory);
    listing_free(&agent->listing);
    ledger_free(&agent->ledger);
    buffer_free(&agent->frame);
    free(run);
    file_close(&lock);
    return done;
}
