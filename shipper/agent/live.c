#include "shipper/agent/agent.h"

#include <errno.h>

enum {
    HELD_BYTES_LIMIT = 4 << 20,
    /* The longest that a stream is left unread, or stays behind, before the server is let go of. */
    NEGLECT_MS = 1000,
    BEHIND_MS = 3000,
    RETRY_MS = 1000,
    RECONNECT_MS = 100,
};

bool live_is_running(const Agent *agent)
{
    return agent->stream.copying || stream_pending(&agent->stream) > 0;
}

void live_stop(Agent *agent)
{
    if (live_is_running(agent))
        pass_again(agent, 0);
    stream_close(&agent->stream);
}

void live_mind(void *context)
{
    Agent *agent = context;
    if (agent->stream.copying && clock_ms() - agent->stream.read_at > NEGLECT_MS)
        stream_hang_up(&agent->stream);
}

static void refuse_shorter_primary(Agent *agent, Scn held_end)
{
    Error problem;
    error_set(&problem, ERROR_FAILED,
              "The source has lost logs, or was restored without a new timeline. Start again in a new home.",
              "the source's log ends before %s, up to which the mining host has received it", scn_text(held_end).text);
    problems_add(&agent->problems, &problem);
}

bool live_start(Agent *agent, SegmentId id)
{
    const ServerState *server = &agent->server;
    if (!agent->settings->live || !agent->inventory.leading || !survey_is_told(agent) ||
        id.start < agent->gone_before || id.timeline > server->timeline ||
        !history_span(&agent->inventory.newest, server->timeline))
        return false;
    /* A stream further on gives way, to fill this hole first. */
    if (live_is_running(agent) || !agent->stream.server.connection) {
        live_stop(agent);
        pass_again(agent, RECONNECT_MS);
        return true;
    }
    const uint32_t held = inventory_held(&agent->inventory, id);
    const Scn next = id.start + held;
    if (next > server->end) {
        /* A log counts as whole from its switch record on, which is before the server has flushed the rest. What this
         * pass has sent may be newer than its look at the server. */
        if (server->primary && !agent->has_sent && (held > 0 || next - server->end >= agent->inventory.segment_size))
            refuse_shorter_primary(agent, next);
        return false;
    }
    if (agent->once && agent->goal == 0)
        agent->goal = server->end;
    if (agent->once && (next >= agent->goal || agent->stream_fault.kind != 0))
        return false;
    if (next < server->end && !hold_allows(&agent->hold, agent->link, next + 1))
        return false;
    /* The receiver checks a page that it has against the server's, in case the two have parted. */
    const Scn from = held > 0 ? segment_start(next - 1, SEGMENT_PAGE_SIZE) : next;
    Error fault = {0};
    const bool started = stream_start(&agent->stream, id.timeline, from, &fault);
    agent->stream_fault = started ? agent->stream_fault : fault;
    return started;
}

static void read_stream(Agent *agent, size_t room)
{
    Stream *stream = &agent->stream;
    const bool was_copying = stream->copying;
    const Scn heard_end = stream->server_end;
    Error fault = {0};
    if (stream_read(stream, room, &fault)) {
        if (stream->server_end != heard_end || stream_pending(stream) > 0 || stream->heard_at == stream->read_at)
            agent->stream_fault.kind = 0;
    } else if (fault.system_code == ENOENT) {
        const uint32_t size = agent->inventory.segment_size;
        agent->gone_before = segment_start(stream->position + stream_pending(stream), size) + size;
        agent->fetching = true;
    } else {
        agent->stream_fault = fault;
    }
    if (stream->server_end > agent->server.end)
        agent->server.end = stream->server_end;
    if (was_copying)
        survey_note_life(agent, agent->server.end, stream->heard_at);
    if (stream->copying && stream->read_at - stream->caught_up_at > BEHIND_MS)
        stream_hang_up(stream);
    if (was_copying && !stream->copying)
        pass_again(agent, agent->stream_fault.kind != 0 ? RETRY_MS : 0);
}

static bool send_piece(Agent *agent, size_t size, Error *error)
{
    Buffer *frame = &agent->frame;
    buffer_clear(frame);
    buffer_add_u32(frame, agent->stream.timeline);
    buffer_add_u64(frame, agent->stream.position);
    buffer_add(frame, stream_take(&agent->stream, size), size);
    agent->has_sent = true;
    agent->fetching = false;
    return link_send(agent->link, FRAME_LIVE_DATA, frame->data, frame->size, error);
}

/* At a segment's start the stream may have reached what the receiver has, or a fork. */
static bool has_more_to_give(const Agent *agent)
{
    const Stream *stream = &agent->stream;
    const Inventory *inventory = &agent->inventory;
    if (agent->once && stream->position >= agent->goal)
        return false;
    return stream->position % inventory->segment_size != 0 ||
           (history_file_timeline(&inventory->newest, stream->position, inventory->segment_size) == stream->timeline &&
            inventory_held(inventory, (SegmentId){stream->timeline, stream->position}) == 0);
}

bool live_pump(Agent *agent, Error *error)
{
    Stream *stream = &agent->stream;
    if (!live_is_running(agent))
        return true;
    read_stream(agent, agent->hold.limit == SCN_MAX ? FRAME_CHUNK_SIZE : HELD_BYTES_LIMIT);
    const uint32_t size = agent->inventory.segment_size;
    const Scn received = stream->position + stream_pending(stream);
    const bool all_allowed = received == stream->position || hold_allows(&agent->hold, agent->link, received);
    const Scn end = scn_min(received, agent->hold.limit);
    while (stream->position < end) {
        const Scn stop = scn_min(scn_min(end, segment_start(stream->position, size) + size),
                                 stream->position + (Scn)2 * FRAME_CHUNK_SIZE);
        if (!send_piece(agent, stop - stream->position, error))
            return false;
        if (!has_more_to_give(agent)) {
            live_stop(agent);
            return true;
        }
    }
    if (!all_allowed && (!stream->copying || (agent->once && hold_is_stuck(&agent->hold))))
        live_stop(agent);
    else if (!live_is_running(agent))
        pass_again(agent, agent->stream_fault.kind != 0 ? RETRY_MS : 0);
    return true;
}
