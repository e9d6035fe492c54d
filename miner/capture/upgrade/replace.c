#include "miner/capture/upgrade/replace.h"

#include "common/base/text.h"
#include "common/home/home.h"
#include "common/home/source.h"
#include "common/io/copy.h"
#include "common/io/modified.h"
#include "common/json/document.h"
#include "miner/capture/census.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/capture/upgrade/upgrade_gap.h"
#include "miner/receive/log_store.h"
#include "miner/retention/backup_record.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DECISION_FORMAT_VERSION = 1
};

typedef struct {
    const char *home;
    uint64_t old_system_id;
    StoredBuild *builds; /* of the new cluster, by start */
    size_t count;
} Replacement;

static Path decision_path(const char *home)
{
    return path_format("%s/replacing.json", home);
}

/* An upgrade may have been tried more than once, so the cluster that was built last counts. */
static bool find_new_cluster(const char *home, uint64_t *system_id, Error *error)
{
    json_t *source = NULL;
    StoredBuild *builds = NULL;
    size_t count = 0;
    const bool listed = source_load(home, &source, error) && build_store_list(home, 0, &builds, &count, error);
    Timestamp newest = 0;
    *system_id = 0;
    for (size_t at = 0; listed && at < count; at++) {
        const Timestamp stored = path_modified(build_store_path(home, &builds[at]).text);
        if (!source_knows_cluster(source, builds[at].system_id) && stored >= newest) {
            newest = stored;
            *system_id = builds[at].system_id;
        }
    }
    free(builds);
    json_decref(source);
    return listed &&
           (*system_id != 0 ||
            error_set(error, ERROR_FAILED, "Point ship.conf at the upgraded cluster and run `placer-ship build`.",
                      "this home has no build of a new cluster"));
}

static const StoredBuild *first_build_of(const Replacement *replacement, const char *database)
{
    for (size_t at = 0; at < replacement->count; at++) {
        if (text_equal(replacement->builds[at].database, database))
            return &replacement->builds[at];
    }
    return NULL;
}

static bool look_for_gap(const char *home, const CommitPoint *point, const StoredBuild *build, Error *gap, Error *error)
{
    const Path folder = build_store_path(home, build);
    Manifest manifest;
    if (!manifest_load(folder.text, &manifest, error))
        return false;
    if (gap->kind != 0 || (upgrade_check_old_side(point, folder.text, &manifest, gap) &&
                           upgrade_check_new_side(folder.text, &manifest, gap)))
        return true;
    if (gap->kind != ERROR_FAILED)
        *error = *gap;
    return gap->kind == ERROR_FAILED;
}

/* The new cluster's builds are matched by name. */
static bool check_keeps_name(const CommitPoint *point, const char *name, const json_t *database, Error *error)
{
    const json_t *census = json_object_get(point->facts, "census"), *namesake = census_find_name(census, name);
    if (!census_is_gone(census, name, tree_scn(database, "build_end")) &&
        (!namesake || tree_int(namesake, "oid") == tree_int(database, "oid")))
        return true;
    error_set(error, ERROR_FAILED, NULL, "the database that is captured as \"%s\" no longer has that name", name);
    return error_hint(error, "Run `placer capture drop %s` first. Its consumers will need a new load.", name);
}

static bool check_databases(const Replacement *replacement, const CommitPoint *point, Error *gap, Error *error)
{
    const char *name;
    json_t *database;
    json_object_foreach(json_object_get(point->facts, "databases"), name, database) {
        if (!check_keeps_name(point, name, database, error))
            return false;
        const StoredBuild *build = first_build_of(replacement, name);
        if (!build) {
            error_set(error, ERROR_FAILED, NULL, "the new cluster has no build of database \"%s\"", name);
            return error_hint(error, "Run `placer-ship build --database %s`, or `placer capture drop %s`.", name, name);
        }
        if (!look_for_gap(replacement->home, point, build, gap, error))
            return false;
    }
    return true;
}

static bool check_order(const CommitPoint *point, const StoredBuild *first, Error *error)
{
    if (point->identity.system_id == 0)
        return error_set(error, ERROR_FAILED, "Let `placer run` mine the old cluster's logs first.",
                         "capture has mined nothing of the old cluster");
    return first->start_scn > point->queue.through ||
           error_set(error, ERROR_FAILED, "Give another cluster a home of its own.",
                     "the new cluster cannot be an upgrade of the source: its log is at %s, and the source's at %s",
                     scn_text(first->start_scn).text, scn_text(point->queue.through).text);
}

bool replace_plan(const char *home, ReplacePlan *plan, Error *error)
{
    *plan = (ReplacePlan){0};
    Replacement replacement = {.home = home};
    CommitPoint point = {0};
    uint64_t system_id;
    const bool done = point_load(home, &point, error) && find_new_cluster(home, &system_id, error) &&
                      build_store_list(home, system_id, &replacement.builds, &replacement.count, error) &&
                      check_order(&point, &replacement.builds[0], error) &&
                      check_databases(&replacement, &point, &plan->gap, error);
    if (done) {
        plan->old_system_id = point.identity.system_id;
        plan->old_end = point.queue.through;
        plan->first_build = replacement.builds[0];
    }
    free(replacement.builds);
    point_free(&point);
    return done;
}

bool replace_perform(const char *home, const ReplacePlan *plan, Error *error)
{
    json_t *decision = json_object();
    tree_set_u64(decision, "old_system_id", plan->old_system_id);
    tree_set_u64(decision, "system_id", plan->first_build.system_id);
    const bool decided = document_save(decision_path(home).text, DECISION_FORMAT_VERSION, decision, true, error);
    json_decref(decision);
    return decided && replace_finish(home, error);
}

/* A database that is captured now is not left marked as dropped, so its new build goes on with no break. */
static bool switch_point(CommitPoint *point, Dictionary *dictionary, void *context, Error *error)
{
    static const char *const OF_THE_OLD_SOURCE[] = {"databases", "breaks", "open", "skips", "restored", "shut_down"};
    const StoredBuild *first = ((const Replacement *)context)->builds;
    for (const DatabaseInfo *database; (database = dictionary_database_at(dictionary, 0));) {
        if (!dictionary_remove_database(dictionary, database->oid, first->start_scn, error))
            return false;
    }
    const char *name;
    const json_t *captured;
    json_object_foreach(json_object_get(point->facts, "databases"), name, captured)
        json_object_del(json_object_get(point->facts, "dropped"), name);
    for (size_t at = 0; at < LENGTH_OF(OF_THE_OLD_SOURCE); at++)
        json_object_del(point->facts, OF_THE_OLD_SOURCE[at]);
    point->identity = (LogIdentity){first->system_id, first->segment_size};
    point->timeline = first->timeline;
    point->scn = 0;
    buffer_clear(&point->miner);
    return true;
}

static bool switch_source(json_t *source, void *context, Error *error)
{
    (void)error;
    const Replacement *replacement = context;
    const StoredBuild *first = replacement->builds;
    if (tree_u64(source, "system_id") == first->system_id)
        return true;
    json_array_append(tree_array(source, "replaced"), json_object_get(source, "system_id"));
    json_object_del(source, "databases");
    json_object_del(source, "rewinds");
    tree_set_u64(source, "system_id", first->system_id);
    tree_set_int(source, "server_version", first->server_version);
    tree_set_int(source, "segment_size", first->segment_size);
    return true;
}

/* The folder itself stays, since it is being watched. */
static bool retire_files(const char *from, const char *to, Error *error)
{
    NameList list = {0};
    bool done = !path_exists(from) || (folder_list(from, &list, error) && folder_create(to, error));
    for (size_t at = 0; done && at < list.count; at++) {
        const Path path = path_format("%s/%s", from, list.names[at]), copy = path_format("%s/%s", to, list.names[at]);
        done = folder_remove(copy.text, error) && copy_tree(path.text, copy.text, COPY_LINKS, error);
    }
    done = done && (list.count == 0 || folder_sync(to, error));
    for (size_t at = 0; done && at < list.count; at++)
        done = folder_remove(path_format("%s/%s", from, list.names[at]).text, error);
    done = done && (list.count == 0 || folder_sync(from, error));
    name_list_free(&list);
    return done;
}

static bool carry_out(Replacement *replacement, Error *error)
{
    const char *home = replacement->home;
    const Path retired = path_format("%s/%" PRIu64, retired_folder(home).text, replacement->old_system_id);
    bool done = source_update(home, switch_source, replacement, error) &&
                retire_files(log_store_folder(home).text, log_store_folder(retired.text).text, error) &&
                folder_remove(restart_point_folder(home).text, error) && backup_record_forget(home, error) &&
                point_update(home, switch_point, replacement, error) &&
                folder_remove(state_spill_folder(home).text, error);
    for (size_t at = 0; done && at < replacement->count; at++)
        done = build_store_record(home, &replacement->builds[at], error);
    return done && file_remove(decision_path(home).text, error) && folder_sync(home, error);
}

bool replace_finish(const char *home, Error *error)
{
    json_t *decision;
    if (!document_load(decision_path(home).text, DECISION_FORMAT_VERSION, &decision, error))
        return false;
    if (!decision)
        return true;
    Replacement replacement = {.home = home, .old_system_id = tree_u64(decision, "old_system_id")};
    File lock = {0};
    const bool done =
        home_lock(home, PURGE_LOCK, HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
        build_store_list(home, tree_u64(decision, "system_id"), &replacement.builds, &replacement.count, error) &&
        (replacement.count > 0 || error_set(error, ERROR_FAILED, "Run `placer-ship build` on the new cluster again.",
                                            "the source is being replaced, but the new cluster's builds are gone")) &&
        carry_out(&replacement, error);
    file_close(&lock);
    free(replacement.builds);
    json_decref(decision);
    return done;
}
