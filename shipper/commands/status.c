#include "common/base/text.h"
#include "common/json/print.h"
#include "shipper/agent/folder.h"
#include "shipper/agent/memo.h"
#include "shipper/agent/problems.h"
#include "shipper/retention/verdict.h"
#include "shipper/source/server.h"

#include <stdio.h>

enum {
    STATUS_FORMAT_VERSION = 1
};

typedef struct {
    ServerState server;
    Retention retention;
    bool answered; /* by the mining host */
    Scn received;
    bool running;
    Memo memo;
    Problems problems;
} Status;

static void find_gap(Status *status)
{
    const Inventory *inventory = &status->retention.inventory;
    if (inventory->wanted_from == 0)
        return;
    const SegmentId id = inventory_next_missing(inventory, &inventory->newest, inventory->wanted_from);
    const SegmentName name = segment_name(id.timeline, id.start, inventory->segment_size);
    Error gap;
    if (id.start + inventory->segment_size < status->received && !strstr(status->memo.problem.message, name.text)) {
        problem_missing_log(name.text, NULL, &gap);
        problems_add(&status->problems, &gap);
    }
}

static void gather(const Settings *settings, Status *status)
{
    const Inventory *inventory = &status->retention.inventory;
    Error fault = {0};
    status->running = memo_is_locked(settings->state_dir);
    status->memo = memo_load(settings->state_dir);
    status->answered = retention_ask(&status->retention, settings, &fault);
    if (!status->answered)
        problems_add(&status->problems, &fault);
    /* A link that was down for an agent that has ended has just been tried again. */
    if (status->memo.problem.kind != 0 &&
        !(text_equal(status->memo.state, "connecting") && (!status->running || fault.kind)))
        problems_add(&status->problems, &status->memo.problem);
    if (status->answered) {
        status->received = inventory_end(inventory, &inventory->newest);
        find_gap(status);
    }
    if (inventory->obstacle.kind != 0 && status->problems.count == 0)
        problems_add(&status->problems, &inventory->obstacle);
    if (settings->conninfo && !server_look_at(settings->conninfo, NULL, &status->server, &fault))
        problems_add(&status->problems, &fault);
    if (!folder_check(settings, &status->server, &fault) && !text_equal(fault.message, status->memo.problem.message))
        problems_add(&status->problems, &fault);
}

/* -1 if it is not known. */
static int64_t lag_bytes(const Status *status)
{
    const Inventory *inventory = &status->retention.inventory;
    if (status->server.timeline == 0 || status->server.system_id != inventory->system_id)
        return -1;
    const Scn reached = scn_max(status->received, inventory->wanted_from);
    return status->server.end > reached ? (int64_t)(status->server.end - reached) : 0;
}

static bool oldest_log(const Status *status, SegmentName *name)
{
    SegmentId id;
    Error ignored = {0};
    if (!status->answered || !retention_oldest(&status->retention, &id, &ignored))
        return false;
    *name = segment_name(id.timeline, id.start, status->retention.inventory.segment_size);
    return true;
}

static void print_json(const Settings *settings, const Status *status)
{
    const Inventory *inventory = &status->retention.inventory;
    SegmentName oldest;
    json_t *tree = json_object();
    tree_set_int(tree, "format_version", STATUS_FORMAT_VERSION);
    tree_set_text(tree, "node", settings->node_name);
    tree_set_text(tree, "state", status->running ? status->memo.state : "stopped");
    tree_set_text(tree, "leader", inventory->leader[0] ? inventory->leader : NULL);
    tree_set_u64(tree, "system_id", status->answered ? inventory->system_id : status->server.system_id);
    tree_set_int(tree, "timeline", status->answered ? history_timeline(&inventory->newest) : status->server.timeline);
    tree_set_bool(tree, "primary", status->server.primary);
    tree_set_scn(tree, "source_scn", status->server.end);
    tree_set_scn(tree, "received_scn", status->received);
    tree_set_scn(tree, "required_checkpoint_scn", inventory->wanted_from);
    tree_set(tree, "lag_bytes", lag_bytes(status) < 0 ? json_null() : json_integer(lag_bytes(status)));
    tree_set_text(tree, "oldest_log", oldest_log(status, &oldest) ? oldest.text : NULL);
    json_t *problems = tree_array(tree, "problems");
    for (size_t i = 0; i < status->problems.count; i++)
        json_array_append_new(problems, error_to_tree(&status->problems.list[i]));
    json_print(tree);
    json_decref(tree);
}

static void print_line(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);

/* Parts of it are the other host's words. */
static void print_line(const char *label, const char *format, ...)
{
    Buffer text = {0};
    Buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    text_add_printable(&printable, buffer_text(&text));
    printf("%-10s%s\n", label, buffer_text(&printable));
    buffer_free(&text);
    buffer_free(&printable);
}

static void print_text(const Settings *settings, const Status *status)
{
    const Inventory *inventory = &status->retention.inventory;
    const ServerState *server = &status->server;
    SegmentName oldest;
    print_line("agent", "%s on %s", status->running ? status->memo.state : "not running", settings->node_name);
    if (inventory->leader[0] && !text_equal(inventory->leader, settings->node_name))
        print_line("leader", "%s", inventory->leader);
    if (server->timeline != 0)
        print_line("source", "%s, %s on timeline %u", scn_text(server->end).text,
                   server->primary ? "primary" : "standby", server->timeline);
    if (status->received != 0 && lag_bytes(status) >= 0)
        print_line("received", "%s, %s behind", scn_text(status->received).text,
                   size_text((uint64_t)lag_bytes(status)).text);
    else if (status->answered)
        print_line("received", "%s", status->received != 0 ? scn_text(status->received).text : "no logs yet");
    if (oldest_log(status, &oldest))
        print_line("keep", "%s and later, held by %s", oldest.text, inventory->limits[status->retention.policy].reason);
    for (size_t i = 0; i < status->problems.count; i++) {
        print_line("problem", "%s", status->problems.list[i].message);
        if (status->problems.list[i].hint[0])
            print_line("", "%s", status->problems.list[i].hint);
    }
}

static int show_status(const Settings *settings, const Arguments *arguments, Error *error)
{
    Status status = {0};
    if (!retention_choose(&status.retention, arguments, error))
        return EXIT_USAGE;
    gather(settings, &status);
    (arguments_flag(arguments, "json") ? print_json : print_text)(settings, &status);
    retention_close(&status.retention);
    return status.problems.count == 0 ? EXIT_DONE : EXIT_FAILED;
}

static int run_status(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, show_status, error);
}

static const Command STATUS = {
    .name = "status",
    .summary = "show how far shipping has got, and what is in its way",
    .description = "It asks the source and the mining host, and reads what the agent last found. It exits 1 if there "
                   "is a problem, such as a missing or damaged log.",
    .example = "placer-ship status --json",
    .options = (const Option[]){OPTION_POLICY, OPTION_JSON, {0}},
    .run = run_status,
};
REGISTER_COMMAND(STATUS);
