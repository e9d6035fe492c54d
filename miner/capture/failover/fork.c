#include "miner/capture/failover/fork.h"

#include "common/home/source.h"
#include "miner/receive/log_store.h"

static Fork compare_histories(const History *old, const History *new)
{
    size_t last_shared = 0;
    while (last_shared + 1 < old->count && last_shared + 1 < new->count &&
           old->spans[last_shared + 1].timeline == new->spans[last_shared + 1].timeline)
        last_shared++;
    const Scn old_end = old->spans[last_shared].end, new_end = new->spans[last_shared].end;
    const Scn scn = scn_min(old_end, new_end);
    return (Fork){scn, history_timeline_at(old, scn), history_timeline(new)};
}

bool fork_check_builds(const CommitPoint *point, const Fork *fork, Error *error)
{
    json_t *databases = json_object_get(point->facts, "databases"), *database;
    const char *name;
    json_object_foreach(databases, name, database) {
        if (tree_scn(database, "build_end") > fork->scn)
            return error_set(error, ERROR_FAILED,
                             "Run `placer capture drop` for that database, and `placer-ship build` on the new primary.",
                             "timeline %u forks at %s, before the end of the build of database \"%s\"",
                             fork->new_timeline, scn_text(fork->scn).text, name);
    }
    return true;
}

bool fork_find(const char *home, uint32_t timeline, Fork *fork, Error *error)
{
    *fork = (Fork){0};
    const Path logs = log_store_folder(home);
    uint32_t newest;
    if (!history_newest(logs.text, &newest, error))
        return false;
    if (newest <= timeline)
        return true;
    History old = {0}, new = {0};
    const bool loaded = history_load(logs.text, timeline, &old, error) && history_load(logs.text, newest, &new, error);
    if (loaded)
        *fork = compare_histories(&old, &new);
    history_free(&old);
    history_free(&new);
    return loaded;
}

typedef struct {
    const History *abandoned;
    Scn fork;
} Abandonment;

static void add_rewind(json_t *rewinds, uint32_t timeline, Scn scn)
{
    json_t *item = json_object(), *known;
    tree_set_int(item, "timeline", timeline);
    tree_set_scn(item, "scn", scn);
    size_t at;
    bool found = false;
    json_array_foreach(rewinds, at, known) {
        found = found || json_equal(known, item);
    }
    if (!found)
        json_array_append(rewinds, item);
    json_decref(item);
}

static bool add_rewinds(json_t *source, void *context, Error *error)
{
    (void)error;
    const Abandonment *abandonment = context;
    for (size_t at = 0; at < abandonment->abandoned->count; at++) {
        const TimelineSpan *span = &abandonment->abandoned->spans[at];
        if (span->end > abandonment->fork)
            add_rewind(tree_array(source, "rewinds"), span->timeline, abandonment->fork);
    }
    return true;
}

bool fork_record(const char *home, const CommitPoint *point, const Fork *fork, Error *error)
{
    History abandoned;
    const bool done = history_load(log_store_folder(home).text, point->timeline, &abandoned, error) &&
                      source_update(home, add_rewinds, &(Abandonment){&abandoned, fork->scn}, error);
    history_free(&abandoned);
    return done;
}
