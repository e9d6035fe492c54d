#include "common/base/log.h"
#include "common/base/signals.h"
#include "shipper/agent/agent.h"

enum {
    /* A long catch-up is cut into passes, so that the receiver hears how it goes. */
    PASS_MS = 1000,
    HOLD_LOOK_MS = 100,
};

void pass_again(Agent *agent, int64_t within_ms)
{
    if (agent->next_pass_ms < 0 || within_ms < agent->next_pass_ms)
        agent->next_pass_ms = within_ms;
}

/* The start of a later segment that is known to exist, which makes this one a gap; else 0. */
static Scn beyond_gap(Agent *agent, SegmentId id)
{
    const Inventory *inventory = &agent->inventory;
    const uint32_t size = inventory->segment_size;
    const Scn archived = listing_next(&agent->listing, &inventory->newest, id.start);
    if (archived != 0)
        return archived;
    const Scn held = segment_start(inventory_end(inventory, &inventory->newest), size);
    if (id.start < agent->gone_before || held > id.start) {
        const Scn current = agent->settings->live ? segment_start(agent->server.end, size) : 0;
        const Scn later = held > id.start ? held : current;
        return later > id.start ? later : id.start + size;
    }
    /* Only the archiver can say what should be there. */
    SegmentId last;
    if (log_name_kind(agent->server.archived.text) != LOG_NAME_SEGMENT ||
        !segment_name_parse(agent->server.archived.text, size, &last.timeline, &last.start) ||
        !history_span(&inventory->newest, last.timeline) || last.start < id.start)
        return 0;
    /* A folder that is filled from another may be a log behind. */
    if (agent->settings->archive_dir)
        return (last.start > id.start || !agent->listing.last[0]) && folder_lacks(agent, id) ? last.start + size : 0;
    return last.start > id.start ? last.start : 0;
}

static bool is_unusable(const Attempt *attempt)
{
    return attempt->outcome == SEGMENT_ABSENT || attempt->outcome == SEGMENT_REFUSED;
}

/* Returns where to go on past a log that cannot be had, or 0 if nothing lies beyond it. */
static Scn note_lack(Agent *agent, SegmentId id, const Attempt *in_folder, const Attempt *fetched)
{
    const Attempt *worst = in_folder->outcome == SEGMENT_REFUSED ? in_folder : fetched;
    const Scn next = beyond_gap(agent, id);
    if (worst->outcome == SEGMENT_REFUSED) {
        problems_add(&agent->problems, &worst->reason);
        /* With the source down, nothing shows whether the logs after another server's are that server's too. */
        const bool in_doubt =
            worst->reason.kind == ERROR_FAILED && agent->settings->conninfo && agent->server.timeline == 0;
        return error_is_retryable(&worst->reason) || in_doubt ? 0 : next;
    }
    /* folder_report() has the better remedy for a log under a name that is not understood. */
    if (next != 0 && !listing_ends_unreadable(&agent->listing)) {
        Error missing;
        problem_missing_log(segment_name(id.timeline, id.start, agent->inventory.segment_size).text,
                            fetched->reason.kind != 0 ? &fetched->reason : NULL, &missing);
        problems_add(&agent->problems, &missing);
    }
    return next;
}

/* The server and restore_command change places once the server has said that it has recycled a log, or each would cost
 * it a connection and an error. */
static bool try_elsewhere(Agent *agent, SegmentId id, bool may_fetch, bool *streaming, Attempt *fetched, Error *error)
{
    if (!agent->fetching && (*streaming = live_start(agent, id)))
        return true;
    if (may_fetch && !archived_fetch_and_send(agent, id, fetched, error))
        return false;
    *streaming = agent->fetching && fetched->outcome != SEGMENT_SENT && live_start(agent, id);
    return true;
}

/* *next is where to go on, or 0 to end the pass. */
static bool supply(Agent *agent, SegmentId id, Scn *next, Error *error)
{
    Attempt in_folder = {0};
    Attempt fetched = {0};
    bool streaming = false;
    if (!archived_send(agent, id, &in_folder, error) ||
        (in_folder.outcome != SEGMENT_SENT &&
         !try_elsewhere(agent, id, is_unusable(&in_folder), &streaming, &fetched, error)))
        return false;
    /* Capture does without the file, but a backup cannot. */
    if (in_folder.reason.kind == ERROR_CORRUPT && (streaming || fetched.outcome == SEGMENT_SENT))
        log_warning("the archive's copy is passed over: %s", in_folder.reason.message);
    if (in_folder.outcome == SEGMENT_SENT || fetched.outcome == SEGMENT_SENT)
        *next = id.start + agent->inventory.segment_size;
    else if (streaming || !is_unusable(&in_folder) || !is_unusable(&fetched) || agent->hold.refused)
        *next = 0;
    else
        *next = note_lack(agent, id, &in_folder, &fetched);
    return true;
}

/* A running stream looks after its own segment and those after it. An agent that stands by only fills holes, which its
 * own archive may do when the leader's cannot. */
Scn pass_end(const Agent *agent)
{
    const Inventory *inventory = &agent->inventory;
    if (live_is_running(agent))
        return segment_start(agent->streamed_when_asked, inventory->segment_size);
    if (!inventory->leading && !agent->once)
        return segment_start(inventory_end(inventory, &inventory->newest), inventory->segment_size);
    return SCN_MAX;
}

static bool supply_missing(Agent *agent, Error *error)
{
    const int64_t began = clock_ms();
    const uint64_t sent_before = agent->segments_sent;
    const Scn end = pass_end(agent);
    for (Scn scn = agent->inventory.wanted_from; scn != 0 && !stop_requested();) {
        const SegmentId id = inventory_next_missing(&agent->inventory, &agent->inventory.newest, scn);
        if (id.start >= end || (agent->segments_sent > sent_before && clock_ms() - began > PASS_MS))
            break;
        if (!supply(agent, id, &scn, error))
            return false;
    }
    if (agent->segments_sent > sent_before)
        pass_again(agent, 0);
    return true;
}

/* Capture may have set the streamed segment aside, or the home may have been restored. */
static bool stream_still_fits(const Agent *agent)
{
    const Inventory *inventory = &agent->inventory;
    if (!inventory->leading || inventory->wanted_from == 0 || inventory->obstacle.kind != 0 ||
        inventory->system_id != agent->server.system_id)
        return false;
    const SegmentId id = {agent->stream.timeline, segment_start(agent->streamed_when_asked, inventory->segment_size)};
    return id.start + inventory->segment_size <= inventory->wanted_from ||
           id.start + inventory_held(inventory, id) >= agent->streamed_when_asked;
}

bool pass_has_holes(const Agent *agent)
{
    const Inventory *inventory = &agent->inventory;
    return inventory_next_missing(inventory, &inventory->newest, inventory->wanted_from).start < pass_end(agent);
}

static bool can_ship(Agent *agent)
{
    const Inventory *inventory = &agent->inventory;
    Error problem = inventory->obstacle;
    if (inventory->system_id == 0)
        error_set(&problem, ERROR_FAILED, "Run `placer-ship build`.",
                  "the mining host has no dictionary build, so it does not know which logs it needs");
    if (problem.kind != 0)
        problems_add(&agent->problems, &problem);
    if (inventory->system_id != 0 && inventory->system_id != agent->memo.system_id) {
        agent->memo = (Memo){.system_id = inventory->system_id};
        agent->probed_at = 0;
        ledger_free(&agent->ledger);
    }
    return problem.kind == 0 && inventory->wanted_from != 0;
}

static bool ship(Agent *agent, Error *error)
{
    survey_archive(agent);
    if (!live_is_running(agent) || pass_has_holes(agent)) {
        if (!timelines_follow(agent, error))
            return false;
        /* A server that has not been accepted as the successor has nothing that is wanted. */
        if (agent->server.timeline > history_timeline(&agent->inventory.newest) || !survey_is_told(agent))
            return true;
        if (!supply_missing(agent, error) ||
            (!live_is_running(agent) && agent->next_pass_ms != 0 && !archived_compare(agent, error)))
            return false;
        timelines_report(agent);
    }
    folder_report(agent);
    return true;
}

static void report_hold(Agent *agent)
{
    Hold *hold = &agent->hold;
    hold_rest(hold);
    if (!hold->refused && stream_pending(&agent->stream) == 0)
        hold->blocked_since = 0;
    else if (hold_is_stuck(hold))
        problems_add(&agent->problems, &hold->reason);
    else if (!live_is_running(agent))
        pass_again(agent, HOLD_LOOK_MS);
}

bool pass_run(Agent *agent, Error *error)
{
    agent->problems.count = 0;
    agent->next_pass_ms = -1;
    agent->hold.refused = false;
    const bool able = can_ship(agent);
    if (live_is_running(agent) && !stream_still_fits(agent))
        live_stop(agent);
    if (!able || !agent->inventory.leading)
        agent->stream_fault.kind = 0;
    survey_source(agent, false);
    if (able && agent->next_pass_ms != 0 && !ship(agent, error))
        return false;
    report_hold(agent);
    survey_report(agent);
    return true;
}
