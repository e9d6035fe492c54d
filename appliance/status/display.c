#include "appliance/status/display.h"

#include "appliance/status/problems.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* `status --json` has them all. */
    MAX_PROBLEMS_SHOWN = 20
};

static const char *text_or_dash(const json_t *object, const char *key)
{
    return tree_text(object, key) ? tree_text(object, key) : "-";
}

void display_heading(Buffer *out, const json_t *status)
{
    text_add_printable(out, tree_text_or_empty(status, "home"));
    if (tree_text(status, "system_id"))
        buffer_format(out, ", cluster %s, timeline %" PRId64, tree_text(status, "system_id"),
                      tree_int(status, "timeline"));
    buffer_format(out, ": %s\n\n", tree_text_or_empty(status, "health"));
}

void display_stage_row(Buffer *out, const StageList *stages, const Stage *stage)
{
    size_t width = 0;
    for (size_t at = 0; at < stages->count; at++)
        width = strlen(stages->items[at].title) > width ? strlen(stages->items[at].title) : width;
    if (!stage) {
        buffer_format(out, "%-*s  %-8s %-14s %9s %9s", (int)width, "STAGE", "STATE", "SCN", "LAG", "LAG TIME");
        return;
    }
    const json_t *members = stage->members;
    const bool known = json_is_integer(json_object_get(members, "lag_bytes"));
    const int64_t seconds = tree_int(members, "lag_seconds");
    const ShortText bytes = size_text((uint64_t)tree_int(members, "lag_bytes"));
    const ShortText time = seconds ? duration_text(seconds * 1000) : (ShortText){"0 s"};
    buffer_format(out, "%-*s  %-8s %-14s %9s %9s", (int)width, stage->title, text_or_dash(members, "state"),
                  text_or_dash(members, "scn"), known ? bytes.text : "-", known ? time.text : "-");
}

static void add_remark(Buffer *out, const Stage *stage)
{
    const json_t *members = stage->members;
    const bool is_new = text_equal(tree_text(members, "state"), "new");
    if (is_new && stage->name) {
        buffer_format(out, "  next: placer instantiate %s", stage->name);
    } else if (is_new) {
        buffer_add_text(out, "  next: placer-ship build, on the production host");
    } else if (tree_bool(members, "ended")) {
        buffer_add_text(out, "  ended");
    } else if (tree_text(members, "until")) {
        buffer_format(out, "  until %s", tree_text(members, "until"));
    } else if (tree_int(members, "delay_seconds")) {
        buffer_format(out, "  delayed by %s", duration_text(tree_int(members, "delay_seconds") * 1000).text);
    } else if (tree_text(members, "node")) {
        buffer_add_text(out, "  from ");
        text_add_printable(out, tree_text(members, "node"));
    } else if (tree_int(members, "open_transactions")) {
        buffer_format(out, "  %" PRId64 " open transaction(s)", tree_int(members, "open_transactions"));
    }
}

static void add_positions(Buffer *out, const json_t *status)
{
    const json_t *queue = json_object_get(status, "queue");
    buffer_add_char(out, '\n');
    if (tree_text(status, "required_checkpoint_scn")) {
        buffer_format(out, "required checkpoint  %s, in log %s\n", tree_text(status, "required_checkpoint_scn"),
                      text_or_dash(status, "required_log"));
        buffer_format(out, "first SCN            %s\nstart SCN            %s\n", text_or_dash(status, "first_scn"),
                      text_or_dash(status, "start_scn"));
    }
    buffer_format(out, "queue                %s, with %s free on its disk\n",
                  size_text((uint64_t)tree_int(queue, "bytes")).text,
                  size_text((uint64_t)tree_int(json_object_get(status, "disk"), "free_bytes")).text);
}

static void add_problem(Buffer *out, const json_t *problem)
{
    buffer_format(out, "%s: ", tree_text_or_empty(problem, "subject"));
    text_add_printable(out, tree_text_or_empty(problem, "message"));
}

void display_problems(Buffer *out, const json_t *status)
{
    const json_t *problems = json_object_get(status, "problems");
    const size_t count = json_array_size(problems);
    for (size_t at = 0; at < count && at < MAX_PROBLEMS_SHOWN; at++) {
        const json_t *problem = json_array_get(problems, at);
        buffer_format(out, "%s%-9s", at == 0 ? "\n" : "",
                      problem_severity(problem) == HEALTH_CRITICAL ? "CRITICAL" : tree_text(problem, "severity"));
        add_problem(out, problem);
        if (tree_text(problem, "hint")) {
            buffer_add_text(out, "\n         ");
            text_add_printable(out, tree_text(problem, "hint"));
        }
        buffer_add_char(out, '\n');
    }
    if (count > MAX_PROBLEMS_SHOWN)
        buffer_format(out, "and %zu more, which --json lists\n", count - MAX_PROBLEMS_SHOWN);
}

void display_status(Buffer *out, const json_t *status)
{
    const StageList stages = stages_of(status);
    display_heading(out, status);
    display_stage_row(out, &stages, NULL);
    buffer_add_char(out, '\n');
    for (size_t at = 0; at < stages.count; at++) {
        display_stage_row(out, &stages, &stages.items[at]);
        add_remark(out, &stages.items[at]);
        buffer_add_char(out, '\n');
    }
    free(stages.items);
    add_positions(out, status);
    display_problems(out, status);
}

void display_check(Buffer *out, const json_t *status)
{
    static const char *const WORDS[] = {"OK", "WARNING", "CRITICAL"};
    const json_t *problems = json_object_get(status, "problems");
    buffer_format(out, "PLACER %s - ", WORDS[status_health(status)]);
    const size_t start = out->size;
    if (status_health(status) == HEALTH_OK)
        buffer_format(out, "captured up to %s", text_or_dash(status, "captured_scn"));
    else
        add_problem(out, json_array_get(problems, 0));
    if (status_health(status) != HEALTH_OK && json_array_size(problems) > 1)
        buffer_format(out, " (and %zu more)", json_array_size(problems) - 1);
    /* A bar would start the performance data. */
    for (size_t at = start; at < out->size; at++)
        out->data[at] = out->data[at] == '|' ? '/' : out->data[at];

    const StageList stages = stages_of(status);
    buffer_add_text(out, " |");
    for (size_t at = 0; at < stages.count; at++) {
        const Stage *stage = &stages.items[at];
        buffer_format(out, " '%s lag'=%" PRId64 "s '%s lag bytes'=%" PRId64 "B", stage->title,
                      tree_int(stage->members, "lag_seconds"), stage->title, tree_int(stage->members, "lag_bytes"));
    }
    buffer_add_char(out, '\n');
    free(stages.items);
}
