/* Builds, and the databases that cannot be captured without theirs. */
#include "miner/repair/state.h"

#include "common/base/text.h"
#include "common/home/source.h"
#include "common/io/folder.h"
#include "miner/capture/input/builds.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/capture/state.h"

#include <stdio.h>
#include <stdlib.h>

/* A build's name has its end, after its cluster and its timeline. */
static Scn end_in_name(const char *name)
{
    const char *timeline = strchr(name, '-');
    const char *end = timeline ? strchr(timeline + 1, '-') : NULL;
    return end ? strtoull(end + 1, NULL, 16) : 0;
}

/* Mining from one of these would pass the build by. */
static bool remove_restart_points_through(const char *home, Scn scn, Error *error)
{
    for (RestartPoint point; restart_point_before(home, scn, &point, error);) {
        if (point.scn == 0)
            return true;
        if (!restart_point_remove(home, point.scn, error))
            break;
    }
    return false;
}

static bool repair_build(Repair *repair, const char *name, Error *error)
{
    StoredBuild build = {0};
    Manifest manifest;
    snprintf(build.name, sizeof build.name, "%s", name);
    const Path folder = build_store_path(repair->home, &build);
    if (manifest_load(folder.text, &manifest, error) && manifest_check_files(folder.text, error))
        return true;
    const Error damage = *error;
    return repair_meets(repair, "build", error) &&
           (!repair->mends || (repair_note_change(repair, error) &&
                               remove_restart_points_through(repair->home, end_in_name(name), error) &&
                               build_store_remove(repair->home, &build, error) &&
                               repair_mended(repair, "build", &damage, "It was removed.")));
}

bool repair_builds(Repair *repair, Error *error)
{
    NameList names = {0};
    bool done = folder_list(build_store_folder(repair->home).text, &names, error);
    for (size_t at = 0; done && at < names.count; at++)
        done = names.names[at][0] == '.' || repair_build(repair, names.names[at], error);
    name_list_free(&names);
    return done;
}

typedef struct {
    Repair *repair;
    json_t *source;
    StoredBuild *builds;
    size_t count;
} Review;

static const json_t *recorded(const Review *review, const char *name)
{
    return json_object_get(json_object_get(review->source, "databases"), name);
}

/* Whether `capture drop` has ended what began with that build. source.json shows it, should the facts have been lost.
 */
static bool was_dropped(const Review *review, const char *name, int64_t oid, Scn build_end)
{
    const json_t *database = recorded(review, name);
    return !database || (tree_int(database, "oid") == oid && tree_scn(database, "build_scn") > build_end);
}

static void drop_through(CommitPoint *point, const char *name, Scn build_start)
{
    json_t *dropped = tree_object(point->facts, "dropped");
    tree_set_scn(dropped, name, scn_max(build_start, tree_scn(dropped, name)));
}

static void repeat_drops(const Review *review, CommitPoint *point)
{
    const char *name;
    json_t *database;
    json_object_foreach(json_object_get(point->facts, "databases"), name, database) {
        if (was_dropped(review, name, tree_int(database, "oid"), tree_scn(database, "build_end")))
            drop_through(point, name, tree_scn(database, "build_scn"));
    }
    for (const StoredBuild *build = review->builds; build < review->builds + review->count; build++) {
        if (was_dropped(review, build->database, build->database_oid, build->end_scn))
            drop_through(point, build->database, build->start_scn);
    }
}

/* Targets were loaded by the fence of the recorded build, so no later one can stand in for it. */
static bool can_be_captured(const Review *review, const CommitPoint *point, const char *name, const json_t *database)
{
    const json_t *captured = point_database(point, name);
    const bool is_taken = captured && tree_scn(captured, "build_end") == tree_scn(database, "build_scn");
    for (const StoredBuild *build = review->builds; build < review->builds + review->count; build++) {
        if (text_equal(build->database, name) && build->end_scn == tree_scn(database, "build_scn") &&
            (is_taken || build_use(point, NULL, build) != BUILD_MISSED))
            return true;
    }
    return is_taken && tree_scn(captured, "start_scn") != 0;
}

static bool ask_for_build(const Review *review, const char *name, Error *error)
{
    Error loss;
    error_set(&loss, ERROR_CORRUPT, NULL, "database \"%s\" has nothing sound to be mined from", name);
    return source_forget_database(review->repair->home, name, error) &&
           repair_mended(review->repair, "capture", &loss,
                         "It is no longer captured. On production run \"placer-ship build --database %s\". Then run "
                         "\"placer instantiate NAME --reload\" for each of its targets.",
                         name);
}

static bool drop_what_cannot_be_captured(CommitPoint *point, Dictionary *dictionary, void *context, Error *error)
{
    (void)dictionary;
    Review *review = context;
    if (!builds_of_home(review->repair->home, point, &review->builds, &review->count, error))
        return false;
    json_t *databases = json_object_get(review->source, "databases"), *database;
    const char *name;
    void *next;
    json_object_foreach_safe(databases, next, name, database) {
        if (can_be_captured(review, point, name, database))
            continue;
        if (!ask_for_build(review, name, error))
            return false;
        drop_through(point, name, 1); /* even with no build left, its next one must begin with a break */
        json_object_del(databases, name);
    }
    repeat_drops(review, point);
    return true;
}

bool repair_databases(Repair *repair, Error *error)
{
    Review review = {.repair = repair};
    const bool done = source_load(repair->home, &review.source, error) &&
                      point_update(repair->home, drop_what_cannot_be_captured, &review, error);
    json_decref(review.source);
    free(review.builds);
    return done;
}
