#include "appliance/status/problems.h"

#include "appliance/status/stages.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BLOCKED_CRITICAL_SECONDS = 60 /* most locks are gone before anyone could act */
};

const char *health_name(Health health)
{
    static const char *const NAMES[] = {"ok", "warning", "critical"};
    return NAMES[health];
}

Health problem_severity(const json_t *problem)
{
    const char *severity = tree_text(problem, "severity");
    return text_equal(severity, "critical")  ? HEALTH_CRITICAL
           : text_equal(severity, "warning") ? HEALTH_WARNING
                                             : HEALTH_OK;
}

Health status_health(const json_t *status)
{
    Health worst = HEALTH_OK;
    size_t at;
    const json_t *problem;
    json_array_foreach(json_object_get(status, "problems"), at, problem)
        worst = problem_severity(problem) > worst ? problem_severity(problem) : worst;
    return worst;
}

void problems_add(json_t *status, Health severity, const char *kind, const char *subject, const char *hint,
                  const char *format, ...)
{
    Buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    json_t *problem = json_object();
    tree_set_text(problem, "severity", severity == HEALTH_OK ? "notice" : health_name(severity));
    tree_set_text(problem, "kind", kind);
    tree_set_text(problem, "subject", subject);
    tree_set_text(problem, "message", buffer_text(&message));
    tree_set_text(problem, "hint", hint && *hint ? hint : NULL);
    buffer_free(&message);

    /* The critical ones come first. */
    json_t *problems = tree_array(status, "problems");
    size_t place = json_array_size(problems);
    while (place > 0 && problem_severity(json_array_get(problems, place - 1)) < severity)
        place--;
    json_array_insert_new(problems, place, problem);
}

void problems_add_tree(json_t *status, Health severity, const char *kind, const char *subject, const json_t *problem)
{
    if (tree_text(problem, "message"))
        problems_add(status, severity, kind, subject, tree_text(problem, "hint"), "%s", tree_text(problem, "message"));
}

static bool passes(const LagLimit *limit, int64_t ms, int64_t bytes)
{
    return (limit->ms && ms >= limit->ms) || (limit->bytes && bytes >= limit->bytes);
}

static void judge_lag(json_t *status, const Stage *stage, const LagLimits *limits)
{
    const int64_t delay_ms = tree_int(stage->members, "delay_seconds") * 1000;
    const int64_t ms = tree_int(stage->members, "lag_seconds") * 1000;
    const int64_t bytes = tree_int(stage->members, "lag_bytes");
    /* A delayed apply is meant to be behind, by however many bytes its delay comes to. */
    const int64_t judged_bytes = delay_ms ? 0 : bytes;
    const bool critical = passes(&limits->critical, ms - delay_ms, judged_bytes);
    if (!critical && !passes(&limits->warning, ms - delay_ms, judged_bytes))
        return;
    /* A subscriber reads when it chooses, and an apply that was told where to stop waits there. */
    const bool by_choice = text_equal(stage->kind, "subscriber") || tree_scn(stage->members, "until") ||
                           text_equal(tree_text(stage->members, "state"), "paused");
    const Health severity = critical && !by_choice ? HEALTH_CRITICAL : HEALTH_WARNING;
    if (text_equal(stage->kind, "receive") && !tree_bool(stage->members, "connected"))
        problems_add(status, severity, "lag", stage->title, "Run \"placer-ship status\" on the production host.",
                     "nothing has been shipped for %s", duration_text(ms).text);
    else
        problems_add(status, severity, "lag", stage->title, "\"placer top\" names the bottleneck.",
                     "it is %s and %s of log behind", duration_text(ms).text, size_text((uint64_t)bytes).text);
}

static void judge_progress(json_t *status, const Stage *stage)
{
    const json_t *gap = json_array_get(json_object_get(stage->members, "missing_logs"), 0);
    const json_t *problem = json_object_get(stage->members, "problem");
    const json_t *wait = json_object_get(stage->members, "wait");
    if (json_is_object(problem) && json_is_object(wait))
        problems_add(status, tree_int(wait, "seconds") < BLOCKED_CRITICAL_SECONDS ? HEALTH_WARNING : HEALTH_CRITICAL,
                     "blocked", stage->title, tree_text(problem, "hint"), "%s, for %s now",
                     tree_text_or_empty(problem, "message"), duration_text(tree_int(wait, "seconds") * 1000).text);
    else if (json_is_object(problem))
        problems_add_tree(status, HEALTH_CRITICAL, gap ? "missing_log" : "stopped", stage->title, problem);
    else if (gap)
        problems_add(status, HEALTH_CRITICAL, "missing_log", stage->title,
                     "Put the right file in the source's archive; the shipper is asked for it again.",
                     "log %s is missing or damaged", tree_text_or_empty(gap, "first"));
}

static int64_t count_of(const json_t *members, const char *key)
{
    const json_t *value = json_object_get(members, key);
    return json_is_array(value) ? (int64_t)json_array_size(value) : json_integer_value(value);
}

static void judge_leftovers(json_t *status, const Stage *stage)
{
    Buffer hint = {0};
    if (count_of(stage->members, "errors") > 0) {
        buffer_format(&hint, "See \"placer errors list %s\".", stage->name);
        problems_add(status, HEALTH_WARNING, "errors", stage->title, buffer_text(&hint),
                     "its error queue holds %" PRId64 " transaction(s)", count_of(stage->members, "errors"));
    }
    if (tree_bool(stage->members, "unconfigured")) {
        buffer_clear(&hint);
        buffer_format(&hint, "Put the section back, or run \"placer remove %s\".", stage->name);
        problems_add(status, HEALTH_WARNING, "unconfigured", stage->title, buffer_text(&hint),
                     "it is no longer in placer.conf, but still holds the queue");
    }
    buffer_free(&hint);
}

static void judge_omissions(json_t *status, const Stage *stage)
{
    size_t at;
    const json_t *item;
    /* After a cut-over the target is nobody's copy. */
    const Health severity = tree_bool(stage->members, "ended") ? HEALTH_OK : HEALTH_WARNING;
    json_array_foreach(json_object_get(stage->members, "omissions"), at, item)
        problems_add_tree(status, severity, tree_text(item, "kind"), stage->title, item);
    json_array_foreach(json_object_get(stage->members, "not_carried"), at, item)
        problems_add_tree(status, tree_bool(item, "is_expected") ? HEALTH_OK : severity, "not_carried", stage->title,
                          item);
    /* A consumer's own warnings are of what would stop it, if it ever came to pass. */
    json_array_foreach(json_object_get(stage->members, "warnings"), at, item)
        problems_add_tree(status, stage->name ? HEALTH_OK : HEALTH_WARNING, "warning", stage->title, item);
    json_array_foreach(json_object_get(stage->members, "notices"), at, item)
        problems_add_tree(status, HEALTH_OK, "renamed", stage->title, item);
}

static void judge_load(json_t *status, const Stage *stage)
{
    const bool is_new = stage->name && text_equal(tree_text(stage->members, "state"), "new");
    if (!is_new && !tree_bool(stage->members, "load_interrupted"))
        return;
    char *hint = string_format("Run \"placer instantiate %s\".", stage->name);
    problems_add(status, HEALTH_WARNING, "not_loaded", stage->title, hint,
                 is_new ? "it has not had its first load" : "its load was interrupted");
    free(hint);
}

static void judge_pause(json_t *status, const Stage *stage)
{
    if (!text_equal(tree_text(stage->members, "state"), "paused"))
        return;
    char *hint = stage->name ? string_format("\"placer resume %s\" lets it go on.", stage->name)
                             : string_copy("\"placer capture resume\" lets it go on.");
    problems_add(status, HEALTH_WARNING, "paused", stage->title, hint, "it is paused");
    free(hint);
}

static void judge_disk(json_t *status)
{
    const json_t *disk = json_object_get(status, "disk");
    if (tree_int(disk, "free_bytes") < tree_int(disk, "min_free_bytes"))
        problems_add(
            status, HEALTH_CRITICAL, "disk", "disk",
            "Logs wait in the source's archive meanwhile. \"placer retention show\" says what holds the space.",
            "only %s is free, which is less than min_free", size_text((uint64_t)tree_int(disk, "free_bytes")).text);
}

void problems_find(json_t *status, const LagLimits *limits)
{
    if (!tree_bool(status, "running"))
        problems_add(status, HEALTH_CRITICAL, "not_running", "placer", "Start \"placer run\", or its systemd unit.",
                     "nothing is running on this home");
    const StageList stages = stages_of(status);
    for (size_t at = 0; at < stages.count; at++) {
        judge_progress(status, &stages.items[at]);
        judge_pause(status, &stages.items[at]);
        judge_lag(status, &stages.items[at], limits);
        judge_load(status, &stages.items[at]);
        judge_leftovers(status, &stages.items[at]);
        judge_omissions(status, &stages.items[at]);
    }
    free(stages.items);
    judge_disk(status);
}
