#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/wire/peer.h"
#include "shipper/agent/memo.h"
#include "shipper/agent/run.h"
#include "shipper/source/server.h"

#include <stdio.h>

enum {
    DEFAULT_WAIT_MS = 60000,
    LOOK_MS = 100,
    OWN_RUN_PAUSE_MS = 500,
};

static bool close_log(const Settings *settings, Link *link, const Inventory *inventory, SegmentId *id, Error *error)
{
    Server server;
    ServerState state;
    Scn end = 0;
    bool done = server_connect(&server, settings->conninfo, link, error) && server_probe(&server, &state, error);
    if (done && state.system_id != inventory->system_id)
        done = error_set(error, ERROR_FAILED, "Run `placer-ship build`.",
                         "the mining host has no dictionary build of this cluster");
    if (done && !state.primary)
        done = error_set(error, ERROR_FAILED, "Run this on the primary.", "cannot close a log on a standby");
    done = done && server_switch_log(&server, &end, error);
    if (done)
        *id = (SegmentId){state.timeline, segment_start(end - 1, inventory->segment_size)};
    server_close(&server);
    return done;
}

static bool has_arrived(const Inventory *inventory, SegmentId id)
{
    return inventory_held(inventory, id) == inventory->segment_size ||
           id.start + inventory->segment_size <= inventory->wanted_from;
}

/* With no agent at work, this does the shipping itself. */
static bool await_log(const Settings *settings, Link *link, SegmentId id, int64_t wait_ms, Error *error)
{
    Inventory inventory = {0};
    Error obstacle = {0};
    bool arrived = false;
    for (const int64_t began = clock_ms(); peer_ask(link, &inventory, error);) {
        if ((arrived = has_arrived(&inventory, id)))
            break;
        const bool unattended = !inventory.leader[0] && !memo_is_locked(settings->state_dir);
        if (clock_ms() - began > wait_ms || !signals_sleep(unattended ? OWN_RUN_PAUSE_MS : LOOK_MS)) {
            error_set(error, ERROR_FAILED, obstacle.kind ? obstacle.hint : "See `placer-ship status`.",
                      "log \"%s\" has not reached the mining host within %s%s%s",
                      segment_name(id.timeline, id.start, inventory.segment_size).text, duration_text(wait_ms).text,
                      obstacle.kind ? ": " : "", obstacle.message);
            break;
        }
        if (unattended && agent_run(settings, AGENT_ONCE, &obstacle))
            obstacle = (Error){0};
    }
    inventory_free(&inventory);
    return arrived;
}

static int switch_log(const Settings *settings, const Arguments *arguments, Error *error)
{
    int64_t wait_ms = DEFAULT_WAIT_MS;
    Link *link = NULL;
    Inventory inventory = {0};
    SegmentId id = {0};
    signals_install();
    const bool done = arguments_duration(arguments, "wait", &wait_ms, error) &&
                      settings_require(settings, "conninfo", error) && settings_connect(settings, &link, error) &&
                      peer_ask(link, &inventory, error) && close_log(settings, link, &inventory, &id, error) &&
                      await_log(settings, link, id, wait_ms, error);
    if (done)
        puts(segment_name(id.timeline, id.start, inventory.segment_size).text);
    inventory_free(&inventory);
    link_close(link);
    return command_result(done, error);
}

static int run_switch(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, switch_log, error);
}

static const Command SWITCH = {
    .name = "switch",
    .summary = "close the current log, and wait until the mining host has it",
    .description = "It prints that log's name. If no agent is running, it ships what is missing itself.",
    .example = "placer-ship switch --wait 5min",
    .options =
        (const Option[]){{.name = "wait", .value = "DURATION", .help = "give up after this (default 1min)"}, {0}},
    .run = run_switch,
};
REGISTER_COMMAND(SWITCH);
