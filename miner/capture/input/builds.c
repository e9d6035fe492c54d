#include "miner/capture/input/builds.h"

#include "common/home/source.h"
#include "miner/capture/census.h"

#include <stdlib.h>

/* A build on a timeline newer than the followed one waits for that timeline's history. */
static bool is_abandoned(const History *history, const StoredBuild *build)
{
    if (!history || history->count == 0 || build->timeline > history_timeline(history))
        return false;
    const TimelineSpan *span = history_span(history, build->timeline);
    return !span || build->end_scn > span->end;
}

/* One that the source has dropped does not count, since its OID can be used again. */
static bool is_live(const CommitPoint *point, const char *name, uint32_t oid)
{
    const json_t *captured = point_database(point, name);
    return tree_int(captured, "oid") == oid &&
           !census_is_gone(json_object_get(point->facts, "census"), name, tree_scn(captured, "build_end"));
}

/* A database that was renamed stays captured under its first name, unless it has taken that of another. */
static bool is_captured(const CommitPoint *point, const char *name, uint32_t oid)
{
    if (point_database(point, name))
        return is_live(point, name, oid);
    const char *first_name;
    const json_t *database;
    json_object_foreach(json_object_get(point->facts, "databases"), first_name, database) {
        if (is_live(point, first_name, oid))
            return true;
    }
    return false;
}

BuildUse build_use(const CommitPoint *point, const History *history, const StoredBuild *build)
{
    const json_t *captured = point_database(point, build->database);
    if (is_captured(point, build->database, build->database_oid) ||
        (captured && build->start_scn <= tree_scn(captured, "build_scn")))
        return BUILD_SPARE;
    if (build->start_scn <= tree_scn(json_object_get(point->facts, "dropped"), build->database))
        return BUILD_SPARE;
    if (point->scn == 0)
        return build->start_scn > point->queue.last_commit ? BUILD_PENDING : BUILD_MISSED;
    return build->start_scn < point->scn || is_abandoned(history, build) ? BUILD_MISSED : BUILD_PENDING;
}

bool builds_of_home(const char *home, const CommitPoint *point, StoredBuild **builds, size_t *count, Error *error)
{
    *builds = NULL;
    *count = 0;
    uint64_t system_id = point->identity.system_id;
    if (system_id == 0) {
        json_t *source;
        if (!source_load(home, &source, error))
            return false;
        system_id = tree_u64(source, "system_id");
        json_decref(source);
    }
    return system_id == 0 || build_store_list(home, system_id, builds, count, error);
}

bool build_next(const char *home, const CommitPoint *point, const History *history, StoredBuild *next, Error *error)
{
    StoredBuild *builds;
    size_t count;
    if (!builds_of_home(home, point, &builds, &count, error))
        return false;
    *next = (StoredBuild){0};
    for (size_t at = 0; at < count && next->start_scn == 0; at++) {
        if (build_use(point, history, &builds[at]) == BUILD_PENDING)
            *next = builds[at];
    }
    free(builds);
    return true;
}

/* The earliest start that a build of a database that is not captured can have. */
static Scn earliest_start(const char *home, const CommitPoint *point, const char *database)
{
    QueueHead head;
    Error torn;
    const Scn shown = point->scn != 0 && queue_head_load(home, &head, &torn) ? head.end.through : 0;
    const Scn bounds[] = {point->scn, shown, point->queue.last_commit + 1,
                          tree_scn(json_object_get(point->facts, "dropped"), database) + 1};
    Scn earliest = 0;
    for (size_t at = 0; at < LENGTH_OF(bounds); at++)
        earliest = bounds[at] > earliest ? bounds[at] : earliest;
    return earliest;
}

bool build_check_in_time(const char *home, const Manifest *manifest, Error *error)
{
    CommitPoint point;
    const bool loaded = point_load(home, &point, error);
    const bool adds_database = point.identity.system_id == manifest->system_id &&
                               !is_captured(&point, manifest->database, manifest->database_oid);
    const Scn earliest = adds_database ? earliest_start(home, &point, manifest->database) : 0;
    point_free(&point);
    return loaded && (manifest->start_scn >= earliest ||
                      error_set(error, ERROR_FAILED,
                                "Run `placer-ship build` on the primary. After a failover, its log has to pass that "
                                "point first.",
                                "cannot use the build of database \"%s\": it starts at %s, and capture has already "
                                "reached %s",
                                manifest->database, scn_text(manifest->start_scn).text, scn_text(earliest).text));
}

bool build_start(const char *home, const StoredBuild *build, Dictionary *dictionary, Miner *miner, Error *error)
{
    const Path folder = build_store_path(home, build);
    const MinerBuild loaded = {
        .database_oid = build->database_oid,
        .database = build->database,
        .folder = build->name,
        .timeline = build->timeline,
        .start = build->start_scn,
        .end = build->end_scn,
        .fence_xid = build->fence_xid,
    };
    return dictionary_load_build(dictionary, folder.text, error) && miner_add_database(miner, &loaded, error);
}
