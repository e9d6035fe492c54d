#include "miner/receive/build_store.h"

#include "common/base/text.h"
#include "common/home/source.h"
#include "common/io/folder.h"
#include "miner/receive/log_store.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char ANNOUNCEMENT_PREFIX[] = "announcement.";

Path build_store_folder(const char *home)
{
    return path_format("%s/builds", home);
}

Path build_store_path(const char *home, const StoredBuild *build)
{
    return path_format("%s/builds/%s", home, build->name);
}

static StoredBuild describe(const Manifest *manifest)
{
    StoredBuild build = {
        .system_id = manifest->system_id,
        .timeline = manifest->timeline,
        .start_scn = manifest->start_scn,
        .end_scn = manifest->end_scn,
        .fence_xid = manifest->fence_xid,
        .database_oid = manifest->database_oid,
        .encoding = manifest->encoding,
        .segment_size = manifest->segment_size,
        .server_version = (int)manifest->server_version,
    };
    snprintf(build.name, sizeof build.name, "%016" PRIX64 "-%08X-%016" PRIX64 "-%u", build.system_id, build.timeline,
             build.end_scn, build.database_oid);
    snprintf(build.database, sizeof build.database, "%s", manifest->database);
    return build;
}

static int compare_builds(const void *left_item, const void *right_item)
{
    const StoredBuild *left = left_item;
    const StoredBuild *right = right_item;
    if (left->start_scn != right->start_scn)
        return left->start_scn < right->start_scn ? -1 : 1;
    return strcmp(left->name, right->name);
}

bool build_store_list(const char *home, uint64_t system_id, StoredBuild **builds, size_t *count, Error *error)
{
    NameList list = {0};
    bool done = folder_list(build_store_folder(home).text, &list, error);
    *builds = memory_zeroed(list.count + 1, sizeof **builds);
    *count = 0;
    for (size_t i = 0; done && i < list.count; i++) {
        if (list.names[i][0] == '.')
            continue;
        const Path folder = path_format("%s/builds/%s", home, list.names[i]);
        Manifest manifest;
        Error fault = {0};
        if (manifest_load(folder.text, &manifest, &fault)) {
            (*builds)[*count] = describe(&manifest);
            *count += system_id == 0 || manifest.system_id == system_id;
        } else if (path_exists(folder.text)) {
            *error = fault;
            done = false;
        }
    }
    qsort(*builds, *count, sizeof **builds, compare_builds);
    name_list_free(&list);
    if (!done) {
        free(*builds);
        *builds = NULL;
        *count = 0;
    }
    return done;
}

/* It loses its name first, so that nobody sees half of it. */
bool build_store_remove(const char *home, const StoredBuild *build, Error *error)
{
    const Path folder = build_store_path(home, build);
    const Path doomed = path_format("%s/builds/.removed", home);
    return folder_remove(doomed.text, error) &&
           (!path_exists(folder.text) || file_rename(folder.text, doomed.text, error)) &&
           folder_remove(doomed.text, error);
}

static bool has_database(json_t *databases, uint32_t oid)
{
    const char *name;
    const json_t *database;
    json_object_foreach(databases, name, database) {
        if (tree_int(database, "oid") == oid)
            return true;
    }
    return false;
}

static bool add_to_source(json_t *source, void *context, Error *error)
{
    (void)error;
    const StoredBuild *build = context;
    if (tree_u64(source, "system_id") == 0) {
        tree_set_u64(source, "system_id", build->system_id);
        tree_set_int(source, "server_version", build->server_version);
        tree_set_int(source, "segment_size", build->segment_size);
    }
    json_t *databases = tree_object(source, "databases");
    const json_t *known = json_object_get(databases, build->database);
    /* A database that was made again under its name has a new OID. One that was renamed keeps its first name. */
    if (tree_u64(source, "system_id") != build->system_id ||
        (known ? tree_int(known, "oid") == build->database_oid : has_database(databases, build->database_oid)))
        return true;
    json_t *database = json_object();
    tree_set_int(database, "oid", build->database_oid);
    tree_set_text(database, "encoding", pg_encoding_to_char((int)build->encoding));
    tree_set_int(database, "fence_xid", (int64_t)build->fence_xid);
    tree_set_scn(database, "build_scn", build->end_scn);
    tree_set(databases, build->database, database);
    return true;
}

bool build_store_record(const char *home, const StoredBuild *build, Error *error)
{
    StoredBuild copy = *build;
    return source_update(home, add_to_source, &copy, error);
}

/* Capture may have looked at the new folder before source.json had its cluster. */
static bool wake_watchers(const char *home, Error *error)
{
    const Path path = path_format("%s/builds/.stored", home);
    return file_replace(path.text, "", 0, false, error) && file_remove(path.text, error);
}

bool build_store_add(const char *home, const char *folder, const Manifest *manifest, Error *error)
{
    const StoredBuild build = describe(manifest);
    const Path path = build_store_path(home, &build);
    Cluster cluster;
    /* Logs that were pushed before any build were taken on trust. */
    if (!log_store_cluster(home, &cluster, error) ||
        (cluster.system_id == 0 && !log_store_drop_strangers(home, build.system_id, error)))
        return false;
    /* An idle standby gives the same build twice. */
    if (!path_exists(path.text) && (!manifest_save(folder, manifest, error) || !file_rename(folder, path.text, error)))
        return false;
    return build_store_record(home, &build, error) && wake_watchers(home, error);
}

static Scn read_announcement(const char *path)
{
    Buffer text = {0};
    Error ignored = {0};
    Scn scn = SCN_MAX;
    /* One that has no contents yet has not been acknowledged either. */
    if (!file_is_locked(path) || !file_load(path, sizeof(ScnText), &text, &ignored) ||
        !scn_parse(buffer_text(&text), &scn))
        scn = SCN_MAX;
    buffer_free(&text);
    return scn;
}

Scn build_store_hold(const char *home)
{
    const Path folder = workspace_parent(home);
    NameList list = {0};
    Error ignored = {0};
    Scn hold = SCN_MAX;
    const bool listed = folder_list(folder.text, &list, &ignored);
    for (size_t i = 0; listed && i < list.count; i++) {
        if (!text_starts_with(list.names[i], ANNOUNCEMENT_PREFIX))
            continue;
        const Scn scn = read_announcement(path_format("%s/%s", folder.text, list.names[i]).text);
        hold = scn_min(scn, hold);
    }
    name_list_free(&list);
    return hold;
}

bool build_store_announce(const char *home, const Workspace *workspace, Scn scn, File *announcement, Error *error)
{
    const Path path = path_format("%s/%s%d", workspace_parent(home).text, ANNOUNCEMENT_PREFIX, workspace->number);
    const ScnText text = scn_text(scn);
    return file_remove(path.text, error) && file_lock(announcement, path.text, 0, error) &&
           file_write_at(announcement, text.text, strlen(text.text), 0, error);
}

void build_store_withdraw(File *announcement)
{
    if (announcement->path)
        unlink(announcement->path);
    file_close(announcement);
}
