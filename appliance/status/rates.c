#include "appliance/status/rates.h"

#include "appliance/status/stages.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    /* A stage that keeps up still trails by this much at any one moment. */
    KEEPING_UP_SECONDS = 2,
    KEEPING_UP_BYTES = 32 * 1024 * 1024,
};

static const json_t *same_stage(const StageList *stages, const Stage *stage)
{
    for (size_t at = 0; at < stages->count; at++) {
        if (strcmp(stages->items[at].title, stage->title) == 0)
            return stages->items[at].members;
    }
    return NULL;
}

/* A counter starts again with its process. */
static int64_t counted(const json_t *before, const json_t *now, const char *key)
{
    const int64_t growth = tree_int(now, key) - tree_int(before, key);
    return growth >= 0 ? growth : tree_int(now, key);
}

static json_t *stage_rates(const json_t *before, const json_t *now, double seconds)
{
    const Scn from = tree_scn(before, "scn");
    const Scn to = tree_scn(now, "scn");
    json_t *rates = json_object();
    tree_set_int(rates, "lag_bytes", tree_int(now, "lag_bytes"));
    tree_set_int(rates, "lag_seconds", tree_int(now, "lag_seconds"));
    tree_set_int(rates, "bytes_per_second", from && to > from ? (int64_t)((double)(to - from) / seconds) : 0);
    tree_set_int(rates, "transactions_per_second", (int64_t)((double)counted(before, now, "transactions") / seconds));
    tree_set_int(rates, "changes_per_second", (int64_t)((double)counted(before, now, "changes") / seconds));
    return rates;
}

static bool is_behind(const Stage *stage)
{
    const json_t *members = stage->members;
    if (text_equal(stage->kind, "subscriber"))
        return false;
    /* A consumer's lag in seconds includes that of the stages before it, so its own backlog has to show in bytes. */
    const int64_t seconds = tree_int(members, "lag_seconds") - tree_int(members, "delay_seconds");
    const int64_t bytes = tree_int(members, "lag_bytes");
    return (seconds >= KEEPING_UP_SECONDS && bytes > 0) ||
           (bytes >= KEEPING_UP_BYTES && !tree_int(members, "delay_seconds"));
}

static json_t *new_bottleneck(const Stage *stage, const char *reason)
{
    json_t *bottleneck = json_object();
    tree_set_text(bottleneck, "stage", stage->title);
    tree_set_text(bottleneck, "reason", reason);
    return bottleneck;
}

/* The first stage that is stuck, or else the one with the most log waiting for it. */
static json_t *find_bottleneck(const StageList *stages, const StageList *earlier)
{
    const Stage *slowest = NULL;
    for (size_t at = 0; at < stages->count; at++) {
        const Stage *stage = &stages->items[at];
        const char *problem = tree_text(json_object_get(stage->members, "problem"), "message");
        if (problem)
            return new_bottleneck(stage, problem);
        if (is_behind(stage) &&
            (!slowest || tree_int(stage->members, "lag_bytes") > tree_int(slowest->members, "lag_bytes")))
            slowest = stage;
    }
    if (!slowest)
        return json_null();
    const char *state = tree_text_or_empty(slowest->members, "state");
    const int64_t lag = tree_int(slowest->members, "lag_bytes");
    const bool growing = lag >= tree_int(same_stage(earlier, slowest), "lag_bytes");
    char *reason = string_format("%s of log waits for it, and it is %s", size_text((uint64_t)lag).text,
                                 strcmp(state, "running") != 0 ? state
                                 : growing                     ? "not gaining"
                                                               : "catching up");
    json_t *bottleneck = new_bottleneck(slowest, reason);
    free(reason);
    return bottleneck;
}

json_t *rates_between(const json_t *earlier, const json_t *later)
{
    const Timestamp passed = tree_time(later, "time") - tree_time(earlier, "time");
    const double seconds = passed > 0 ? (double)passed / 1e6 : 1;
    const StageList before = stages_of(earlier);
    const StageList now = stages_of(later);
    json_t *rates = json_object();
    tree_set_text(rates, "time", tree_text(later, "time"));
    tree_set(rates, "bottleneck", find_bottleneck(&now, &before));
    for (size_t at = 0; at < now.count; at++) {
        const Stage *stage = &now.items[at];
        tree_set(tree_object(rates, "stages"), stage->title,
                 stage_rates(same_stage(&before, stage), stage->members, seconds));
    }
    free(before.items);
    free(now.items);
    return rates;
}
