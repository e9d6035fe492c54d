#include "appliance/monitor/metrics.h"

#include "appliance/status/problems.h"
#include "appliance/status/stages.h"
#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/base/version.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const char *name; /* a counter's ends in _total */
    const char *member;
    const char *help;
} Metric;

static const Metric STAGE_METRICS[] = {
    {"stage_scn_bytes", "scn", "The stage's position in the source's log."},
    {"stage_lag_bytes", "lag_bytes", "Log that waits for the stage."},
    {"stage_lag_seconds", "lag_seconds", "The age of the oldest work that waits for the stage."},
    {"stage_delay_seconds", "delay_seconds", "How far the stage is told to stay behind."},
    {"stage_held_bytes", "held_bytes", "Queue files that the consumer holds."},
    {"stage_transactions_total", "transactions", "Transactions finished since the stage's process started."},
    {"stage_changes_total", "changes", "Changes finished since the stage's process started."},
    {"stage_queued_errors", "errors", "Transactions in the apply's error queue."},
    {"stage_conflicts_total", "conflicts", "Conflicts that the apply has resolved."},
};

static const struct {
    const char *part; /* the member of the status tree that holds it; NULL for the tree itself */
    Metric metric;
} HOME_METRICS[] = {
    {NULL, {"timeline", "timeline", "The timeline being mined."}},
    {NULL, {"first_scn_bytes", "first_scn", "The oldest position that can be mined again."}},
    {NULL, {"required_checkpoint_scn_bytes", "required_checkpoint_scn", "Where a restart reads from."}},
    {"capture", {"missing_log_ranges", "missing_logs", "Runs of logs that are missing or damaged."}},
    {"capture", {"open_transactions", "open_transactions", "Transactions that are open in the mined log."}},
    {"capture", {"capture_memory_bytes", "memory_bytes", "Memory that open transactions take."}},
    {"capture", {"capture_spilled_bytes", "spilled_bytes", "Disk that open transactions take."}},
    {"queue", {"queue_bytes", "bytes", "The size of the queue."}},
    {"disk", {"disk_free_bytes", "free_bytes", "Free space on the home's disk."}},
    {"disk", {"disk_min_free_bytes", "min_free_bytes", "The free space below which receiving waits."}},
};

static void add_header(Buffer *out, const char *name, const char *help)
{
    buffer_format(out, "# HELP placer_%s %s\n# TYPE placer_%s %s\n", name, help, name,
                  text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void add_label(Buffer *out, char separator, const char *label, const char *value)
{
    Buffer printable = {0};
    text_add_printable(&printable, value ? value : "");
    buffer_format(out, "%c%s=\"", separator, label);
    for (size_t at = 0; at < printable.size; at++) {
        if (printable.data[at] == '\\' || printable.data[at] == '"')
            buffer_add_char(out, '\\');
        buffer_add_u8(out, printable.data[at]);
    }
    buffer_add_char(out, '"');
    buffer_free(&printable);
}

/* A number as it is, an SCN as bytes, and a list as its length. */
static bool read_number(const json_t *object, const char *key, uint64_t *number)
{
    const json_t *value = json_object_get(object, key);
    *number = json_is_string(value)  ? tree_scn(object, key)
              : json_is_array(value) ? json_array_size(value)
                                     : (uint64_t)json_integer_value(value);
    return value && !json_is_null(value);
}

static void start_stage_sample(Buffer *out, const char *name, const Stage *stage)
{
    buffer_format(out, "placer_%s", name);
    add_label(out, '{', "stage", stage->kind);
    add_label(out, ',', "name", stage->name);
}

static void add_stage_states(Buffer *out, const StageList *stages)
{
    static const char *const STATES[] = {"new", "loading", "running", "waiting", "paused", "stopped", "failed", "lost"};
    add_header(out, "stage_state", "1 for the state that the stage is in.");
    for (const Stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
        for (size_t at = 0; at < LENGTH_OF(STATES); at++) {
            start_stage_sample(out, "stage_state", stage);
            add_label(out, ',', "state", STATES[at]);
            buffer_format(out, "} %d\n", text_equal(tree_text(stage->members, "state"), STATES[at]));
        }
    }
}

static void add_stage_metric(Buffer *out, const StageList *stages, const Metric *metric)
{
    add_header(out, metric->name, metric->help);
    for (const Stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
        uint64_t number;
        if (read_number(stage->members, metric->member, &number)) {
            start_stage_sample(out, metric->name, stage);
            buffer_format(out, "} %" PRIu64 "\n", number);
        }
    }
}

static void add_home_metrics(Buffer *out, const json_t *status)
{
    add_header(out, "build_info", "The running version.");
    buffer_format(out, "placer_build_info{version=\"%s\"} 1\n", PLACER_VERSION);
    add_header(out, "health", "The worst problem: 0 none, 1 warning, 2 critical.");
    buffer_format(out, "placer_health %d\n", (int)status_health(status));
    for (size_t at = 0; at < LENGTH_OF(HOME_METRICS); at++) {
        const Metric *metric = &HOME_METRICS[at].metric;
        const char *part = HOME_METRICS[at].part;
        uint64_t number;
        if (read_number(part ? json_object_get(status, part) : status, metric->member, &number)) {
            add_header(out, metric->name, metric->help);
            buffer_format(out, "placer_%s %" PRIu64 "\n", metric->name, number);
        }
    }
}

static void add_oldest_transaction(Buffer *out, const json_t *status)
{
    const json_t *oldest =
        json_array_get(json_object_get(json_object_get(status, "capture"), "longest_transactions"), 0);
    const Timestamp began = tree_time(oldest, "first_time");
    const Timestamp age = began ? tree_time(status, "time") - began : 0;
    add_header(out, "oldest_transaction_age_seconds", "The age of the oldest transaction open in the mined log.");
    buffer_format(out, "placer_oldest_transaction_age_seconds %" PRId64 "\n",
                  age > 0 ? age / MICROSECONDS_PER_SECOND : 0);
}

static void add_problems(Buffer *out, const json_t *status)
{
    json_t *counts = json_object(), *count;
    Buffer labels = {0};
    size_t at;
    const json_t *problem;
    json_array_foreach(json_object_get(status, "problems"), at, problem) {
        buffer_clear(&labels);
        add_label(&labels, '{', "severity", tree_text(problem, "severity"));
        add_label(&labels, ',', "kind", tree_text(problem, "kind"));
        add_label(&labels, ',', "subject", tree_text(problem, "subject"));
        tree_set_int(counts, buffer_text(&labels), tree_int(counts, buffer_text(&labels)) + 1);
    }
    add_header(out, "problems", "The problems that placer status lists.");
    const char *key;
    json_object_foreach(counts, key, count)
        buffer_format(out, "placer_problems%s} %" PRId64 "\n", key, (int64_t)json_integer_value(count));
    buffer_free(&labels);
    json_decref(counts);
}

void metrics_render(Buffer *out, const json_t *status)
{
    add_home_metrics(out, status);
    add_problems(out, status);
    add_oldest_transaction(out, status);
    const StageList stages = stages_of(status);
    add_stage_states(out, &stages);
    for (size_t at = 0; at < LENGTH_OF(STAGE_METRICS); at++)
        add_stage_metric(out, &stages, &STAGE_METRICS[at]);
    free(stages.items);
}
