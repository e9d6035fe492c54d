#include "miner/retention/backup.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/copy.h"
#include "miner/capture/saved/point.h"
#include "miner/repair/repair.h"

static const char IDENTITY[] = "home.json";

/* It marks a home that a restore has begun on, so that one that was cut short may be run again. */
static Path marker_path(const char *home)
{
    return path_format("%s/restore.draft", home);
}

static bool load_record(const char *folder, BackupRecord *record, Error *error)
{
    if (!backup_record_load(folder, record, error))
        return error->kind == ERROR_CORRUPT && error_hint(error, "Restore another backup.");
    if (record->time == 0 || !path_exists(path_format("%s/%s", folder, IDENTITY).text))
        return error_set(error, ERROR_FAILED, "Name a folder that `placer backup` wrote and finished.",
                         "\"%s\" is not a whole backup of a home", folder);
    if (path_exists(path_format("%s/locks", folder).text))
        return error_set(error, ERROR_FAILED, "Name a folder that `placer backup` wrote; -D names the new home.",
                         "\"%s\" is a home, not a backup of one", folder);
    return true;
}

static bool is_unused_part(const char *home, const char *name)
{
    static const char *const HARMLESS[] = {"placer.conf", IDENTITY, "locks", "reports", "lost+found"};
    for (size_t at = 0; at < LENGTH_OF(HARMLESS); at++) {
        if (text_equal(name, HARMLESS[at]))
            return true;
    }
    return home_has_part(name) && folder_size(path_format("%s/%s", home, name).text) == 0;
}

static bool check_unused(const char *home, Error *error)
{
    if (!path_exists(home) || path_exists(marker_path(home).text))
        return true;
    NameList list;
    bool unused = folder_list(home, &list, error);
    for (size_t at = 0; unused && at < list.count; at++) {
        if (!is_unused_part(home, list.names[at]))
            unused = error_set(error, ERROR_FAILED, "Move it aside, or name a new home with -D.",
                               "cannot restore into \"%s\", which is in use: it has \"%s\"", home, list.names[at]);
    }
    name_list_free(&list);
    return unused;
}

static bool copy_parts(const char *folder, const char *home, Error *error)
{
    NameList list;
    bool done = folder_list(folder, &list, error);
    for (size_t at = 0; done && at < list.count; at++) {
        const char *name = list.names[at];
        if (!text_equal(name, IDENTITY))
            done = copy_tree(path_format("%s/%s", folder, name).text, path_format("%s/%s", home, name).text,
                             COPY_CONTENTS, error);
    }
    name_list_free(&list);
    log_progress_end();
    return done && folder_sync(home, error);
}

static bool note_restored(CommitPoint *point, Dictionary *dictionary, void *context, Error *error)
{
    (void)dictionary, (void)context, (void)error;
    tree_set_bool(point->facts, "restored", true);
    return true;
}

static bool mark_restored(const char *home, Error *error)
{
    CommitPoint point;
    const bool loaded = point_load(home, &point, error);
    const bool has_run = point.identity.system_id != 0;
    point_free(&point);
    return (loaded && (!has_run || point_update(home, note_restored, NULL, error))) ||
           error->kind == ERROR_CORRUPT; /* check_restored() names it */
}

/* The home is made all the same, since this may be the only backup. */
static bool check_restored(const char *folder, const char *home, Error *error)
{
    if (repair_check_copy(home, error))
        return true;
    if (error->kind != ERROR_CORRUPT)
        return false;
    error_hint(error, "Remove the new home and restore another backup, or run \"placer repair\" on it.");
    return error_prefix(error, "the backup in \"%s\" is damaged, and so is the home made from it", folder);
}

/* Without home.json nothing takes the folder for a home, so that goes first and comes back last. */
static bool fill_home(const char *folder, const char *home, Error *error)
{
    const Path identity = path_format("%s/%s", home, IDENTITY), marker = marker_path(home);
    return file_copy(path_format("%s/%s", folder, IDENTITY).text, marker.text, UINT64_MAX, error) &&
           file_remove(identity.text, error) && folder_sync(home, error) && copy_parts(folder, home, error) &&
           mark_restored(home, error) && file_rename(marker.text, identity.text, error);
}

bool backup_restore(const char *folder, const char *home, BackupRecord *record, Error *error)
{
    File lock = {0};
    const bool done = load_record(folder, record, error) && check_unused(home, error) && home_create(home, error) &&
                      home_lock(home, "run", HOME_LOCK_WAIT_MS, &lock, error) && fill_home(folder, home, error) &&
                      check_restored(folder, home, error);
    file_close(&lock);
    return done;
}
