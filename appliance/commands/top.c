#include "appliance/context.h"
#include "appliance/status/display.h"
#include "appliance/status/rates.h"
#include "appliance/status/status.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/json/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"

enum {
    DEFAULT_INTERVAL_MS = 2000,
    SHORTEST_INTERVAL_MS = 100,
};

static void add_stages(Buffer *out, const json_t *status, const json_t *rates)
{
    const StageList stages = stages_of(status);
    display_stage_row(out, &stages, NULL);
    buffer_format(out, " %9s %8s %10s\n", "LOG/S", "TXN/S", "CHANGES/S");
    for (size_t at = 0; at < stages.count; at++) {
        const json_t *rate = json_object_get(json_object_get(rates, "stages"), stages.items[at].title);
        display_stage_row(out, &stages, &stages.items[at]);
        buffer_format(out, " %9s", size_text((uint64_t)tree_int(rate, "bytes_per_second")).text);
        if (json_object_get(stages.items[at].members, "changes"))
            buffer_format(out, " %8" PRId64 " %10" PRId64, tree_int(rate, "transactions_per_second"),
                          tree_int(rate, "changes_per_second"));
        buffer_add_char(out, '\n');
    }
    free(stages.items);
}

static void add_frame(Buffer *out, const json_t *status, const json_t *rates)
{
    const json_t *bottleneck = json_object_get(rates, "bottleneck");
    if (isatty(STDOUT_FILENO))
        buffer_add_text(out, CLEAR_SCREEN);
    display_heading(out, status);
    add_stages(out, status, rates);
    buffer_format(out, "\nbottleneck: %s: ", json_is_null(bottleneck) ? "none" : tree_text(bottleneck, "stage"));
    text_add_printable(out, json_is_null(bottleneck) ? "no stage has a backlog" : tree_text(bottleneck, "reason"));
    buffer_add_char(out, '\n');
    display_problems(out, status);
}

static bool print_frame(const json_t *earlier, const json_t *status, bool as_json, Error *error)
{
    json_t *rates = rates_between(earlier, status);
    Buffer out = {0};
    if (as_json)
        json_add_tree(&out, rates, false);
    else
        add_frame(&out, status, rates);
    buffer_add_char(&out, '\n');
    const bool printed = descriptor_write(STDOUT_FILENO, "standard output", out.data, out.size, error);
    buffer_free(&out);
    json_decref(rates);
    return printed;
}

static int watch(const Home *home, const Arguments *arguments, Error *error)
{
    int64_t interval_ms = DEFAULT_INTERVAL_MS;
    /* A script that pipes it wants an answer, not an endless stream. */
    uint64_t count = isatty(STDOUT_FILENO) ? UINT64_MAX : 1;
    if (!arguments_duration(arguments, "interval", &interval_ms, error) ||
        !arguments_number(arguments, "count", &count, error))
        return command_fail(error);
    interval_ms = interval_ms < SHORTEST_INTERVAL_MS ? SHORTEST_INTERVAL_MS : interval_ms;

    signals_install();
    const LagLimits limits = status_lag_limits(home->config);
    json_t *earlier = status_collect(home->path.text, home->config, &limits);
    bool printed = true;
    for (uint64_t frame = 0; printed && frame < count && signals_sleep(interval_ms); frame++) {
        json_t *status = status_collect(home->path.text, home->config, &limits);
        printed = print_frame(earlier, status, arguments_flag(arguments, "json"), error);
        json_decref(earlier);
        earlier = status;
    }
    json_decref(earlier);
    return command_result(printed, error);
}

static int top(const Arguments *arguments, Error *error)
{
    return home_show(arguments, watch, error);
}

static const Command TOP = {
    .name = "top",
    .summary = "show each stage's rates live, and name the bottleneck",
    .description = "On a terminal it goes on until Ctrl-C. Elsewhere it prints one frame, unless given --count.",
    .example = "placer top --interval 5s",
    .options = (const Option[]){{.name = "interval", .value = "DURATION", .help = "between frames (default 2s)"},
                                {.name = "count", .value = "N", .help = "stop after this many frames"},
                                {.name = "json", .help = "print each frame as a line of JSON"},
                                {0}},
    .run = top,
};
REGISTER_COMMAND(TOP);
