/* Mining starts at the newest restart point before the range, or at the home's first build. It then takes up later
 * builds where capture did. */
#include "miner/past/past.h"

#include "common/io/modified.h"
#include "miner/capture/input/builds.h"
#include "miner/capture/input/home_log.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/past/range.h"
#include "miner/receive/log_store.h"

#include <stdlib.h>

typedef struct {
    const char *home;
    SavedState state; /* from a build, only its dictionary and point are set */
    HomeLog *log;
    Path build_root;
    Range range;
} HomeRun;

static bool precedes_range(const HomeRun *run, Scn restart_scn, bool *precedes, Error *error)
{
    const PastBound from = run->range.query->from;
    *precedes = restart_scn <= from.scn;
    if (!from.time)
        return true;
    CommitPoint point;
    const bool loaded = point_load(restart_point_path(run->home, restart_scn).text, &point, error);
    *precedes = loaded && tree_time(point.facts, "last_time") < from.time;
    point_free(&point);
    return loaded;
}

/* The newest that precedes the range, or else the oldest; 0 if the home has none. */
static bool choose_restart_point(const HomeRun *run, Scn *chosen, bool *precedes, Error *error)
{
    RestartPoint *points;
    size_t count;
    if (!restart_point_list(run->home, &points, &count, error))
        return false;
    bool done = true;
    *chosen = 0;
    *precedes = false;
    while (done && count > 0 && !*precedes) {
        *chosen = points[--count].scn;
        done = precedes_range(run, *chosen, precedes, error);
    }
    free(points);
    return done;
}

static bool has_first_log(const char *home, const StoredBuild *build)
{
    const SegmentId id = {build->timeline, segment_start(build->start_scn, build->segment_size)};
    return path_exists(log_store_path(home, id, build->segment_size, LOG_WHOLE).text);
}

/* The oldest build whose log is still there, or else the newest; zeroed if there is none. */
static bool choose_build(const char *home, StoredBuild *chosen, Error *error)
{
    StoredBuild *builds;
    size_t count;
    if (!builds_of_home(home, &(CommitPoint){0}, &builds, &count, error))
        return false;
    size_t at = 0;
    while (at + 1 < count && !has_first_log(home, &builds[at]))
        at++;
    *chosen = count > 0 ? builds[at] : (StoredBuild){0};
    free(builds);
    return true;
}

static bool make_miner(HomeRun *run, Error *error)
{
    const SavedState *state = &run->state;
    run->log = home_log_new(run->home, state->point.identity);
    range_make_miner(&run->range, (MinerOptions){
                                      .source = home_log_source(run->log),
                                      .identity = state->point.identity,
                                      .dictionary = state->dictionary,
                                      .build_root = run->build_root.text,
                                      .spill_folder = state->spill_folder.text[0] ? state->spill_folder.text : NULL,
                                  });
    return range_check_start(&run->range, state->point.scn, "Mine from a base backup with --backup", error) &&
           home_log_follow(run->log, 0, error);
}

static bool take_build(HomeRun *run, const StoredBuild *build, Error *error)
{
    json_t *database = tree_object(tree_object(run->state.point.facts, "databases"), build->database);
    if (tree_int(database, "oid") != 0) {
        miner_drop_database(run->range.miner, (uint32_t)tree_int(database, "oid"));
        run->range.has_rebuild = true;
    }
    tree_set_int(database, "oid", build->database_oid);
    tree_set_scn(database, "build_scn", build->start_scn);
    return build_start(run->home, build, run->state.dictionary, run->range.miner, error);
}

static bool begin_at_build(HomeRun *run, const StoredBuild *build, Error *error)
{
    run->state.point = (CommitPoint){
        .identity = {build->system_id, build->segment_size}, .scn = build->start_scn, .facts = json_object()};
    run->range.copied_at = path_modified(path_format("%s/manifest.json", build_store_path(run->home, build).text).text);
    return dictionary_open(NULL, &run->state.dictionary, error) && make_miner(run, error) &&
           take_build(run, build, error);
}

static bool begin(HomeRun *run, Error *error)
{
    Scn restart_scn;
    bool precedes;
    StoredBuild build;
    if (!choose_restart_point(run, &restart_scn, &precedes, error) || !choose_build(run->home, &build, error))
        return false;
    if (restart_scn == 0 && build.start_scn == 0)
        return error_set(error, ERROR_FAILED, "Run `placer-ship build` on the source, or give --backup and --wal.",
                         "cannot mine from home \"%s\", which has no dictionary", run->home);
    if (restart_scn == 0 ||
        (!precedes && build.start_scn != 0 && build.start_scn < restart_scn && has_first_log(run->home, &build)))
        return begin_at_build(run, &build, error);
    const Buffer *saved = &run->state.point.miner;
    return saved_state_open(run->home, restart_scn, &run->state, error) && make_miner(run, error) &&
           miner_restore(run->range.miner, saved->data, saved->size, true, error);
}

static bool check_no_gap(const HomeRun *run, Scn wanted, const char *missing, Error *error)
{
    const uint32_t size = run->state.point.identity.segment_size;
    uint32_t timeline;
    Scn end;
    if (!log_store_end(run->home, size, &timeline, &end, error))
        return false;
    /* A log that has arrived since is no gap. */
    const SegmentId id = {history_file_timeline(home_log_history(run->log), wanted, size), segment_start(wanted, size)};
    if (end <= id.start + size || path_exists(log_store_path(run->home, id, size, LOG_WHOLE).text))
        return true;
    return error_set(error, ERROR_FAILED, "See `placer status`, or end the range before it with --to.",
                     "cannot mine past %s: the home lacks log %s", scn_text(miner_progress(run->range.miner).next).text,
                     missing);
}

static bool check_databases(const HomeRun *run, Error *error)
{
    for (const char *const *name = run->range.query->databases; *name; name++) {
        if (!point_database(&run->state.point, *name))
            return error_set(error, ERROR_FAILED, "`placer status` lists the databases, and where each starts.",
                             "the home has no dictionary of database \"%s\" in that range", *name);
    }
    return true;
}

static bool mine(HomeRun *run, Error *error)
{
    Range *range = &run->range;
    const History *history = home_log_history(run->log);
    bool log_ended = false;
    while (!range->is_over && !log_ended) {
        StoredBuild next;
        if (!build_next(run->home, &run->state.point, history, &next, error) ||
            !range_run(range, next.start_scn ? next.start_scn : SCN_MAX, &log_ended, error))
            return false;
        run->state.point.scn = miner_progress(range->miner).next;
        if (!range->is_over && !log_ended && !take_build(run, &next, error))
            return false;
    }
    const uint32_t size = run->state.point.identity.segment_size;
    const Scn wanted = miner_progress(range->miner).wanted;
    const SegmentName missing = segment_name(history_file_timeline(history, wanted, size), wanted, size);
    return (!log_ended || check_no_gap(run, wanted, missing.text, error)) && check_databases(run, error) &&
           range_conclude(range, missing.text, error);
}

bool past_mine_home(const PastQuery *query, const char *home, Error *error)
{
    HomeRun run = {.home = home, .build_root = build_store_folder(home), .range.query = query};
    const bool done = begin(&run, error) && mine(&run, error);
    miner_free(run.range.miner);
    home_log_free(run.log);
    saved_state_close(&run.state);
    return done;
}
