#include "miner/retention/backup.h"

#include "common/base/log.h"
#include "common/base/remedies.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/copy.h"
#include "common/queue/damage.h"
#include "miner/capture/control/outlook.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/repair/repair.h"

#include <stdlib.h>

static const char STAGE[] = "/backup.draft";

/* What is left out, or copied in a way of its own. */
static bool is_special(const char *name)
{
    static const char *const NAMES[] = {"backup.json", "dictionary", "incoming", "locks",   "logs",
                                        "queue",       "reports",    "restart",  "retired", "spill"};
    for (size_t at = 0; at < LENGTH_OF(NAMES); at++) {
        if (text_equal(name, NAMES[at]))
            return true;
    }
    return text_ends_with(name, ".draft") || text_ends_with(name, ".tmp");
}

static bool copy_part(const char *from, const char *to, const char *name, CopyKind kind, Error *error)
{
    return copy_tree(path_format("%s/%s", from, name).text, path_format("%s/%s", to, name).text, kind, error);
}

/* Of the rest, only builds are large, and those never change. */
static bool stage_records(const char *home, const char *stage, Error *error)
{
    NameList list = {0};
    File lock; /* so that the roster and the records agree */
    bool done = home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) && folder_list(home, &list, error);
    for (size_t at = 0; done && at < list.count; at++) {
        const char *name = list.names[at];
        if (!is_special(name))
            done = copy_part(home, stage, name, text_equal(name, "builds") ? COPY_LINKS : COPY_CONTENTS, error);
    }
    name_list_free(&list);
    file_close(&lock);
    return done;
}

/* The head is copied first, so that it is never ahead of the files. */
static bool stage_queue(const char *home, const char *stage, Error *error)
{
    QueueFile *files = NULL;
    size_t count = 0;
    bool done = folder_create(queue_folder(stage).text, error) &&
                copy_tree(queue_head_path(home).text, queue_head_path(stage).text, COPY_CONTENTS, error) &&
                queue_list(home, &files, &count, error);
    for (const QueueFile *file = files; done && file < files + count; file++)
        done = copy_tree(queue_file_path(home, file->after).text, queue_file_path(stage, file->after).text, COPY_LINKS,
                         error) &&
               (!queue_is_marked(home, file->after) || queue_mark(stage, file->after, error));
    free(files);
    return done;
}

static bool is_unmined(const char *name, const Outlook *outlook)
{
    uint32_t timeline;
    Scn start;
    const uint32_t size = outlook->identity.segment_size;
    if (log_name_kind(name) == LOG_NAME_HISTORY)
        return true;
    return log_name_kind(name) == LOG_NAME_SEGMENT && outlook->required != 0 &&
           segment_name_parse(name, size, &timeline, &start) && start + size > outlook->required;
}

static bool stage_logs(const char *home, const char *stage, const Outlook *outlook, Error *error)
{
    const Path from = log_store_folder(home), to = log_store_folder(stage);
    NameList list = {0};
    bool done = folder_create(to.text, error) && folder_list(from.text, &list, error);
    for (size_t at = 0; done && at < list.count; at++) {
        if (is_unmined(list.names[at], outlook))
            done = copy_part(from.text, to.text, list.names[at], COPY_LINKS, error);
    }
    name_list_free(&list);
    return done;
}

/* A backup has no restart points, by which its check could tell that the dictionary is gone. */
static bool check_has_state(const char *home, const Outlook *outlook, Error *error)
{
    RestartPoint oldest;
    return restart_point_oldest(home, &oldest, error) &&
           (oldest.scn == 0 || outlook->point.identity.system_id != 0 ||
            error_set(error, ERROR_CORRUPT, REPAIR_HINT, "cannot back up the home: its dictionary is gone"));
}

/* Gathers the backup inside the home, mostly as links, so that capture and purges are held up only briefly. */
static bool stage_home(const char *home, const char *stage, BackupRecord *record, Error *error)
{
    Outlook outlook = {0};
    File purge_lock = {0};
    const bool done = folder_remove(stage, error) && folder_create(stage, error) &&
                      home_lock(home, PURGE_LOCK, HOME_SHORT_LOCK_WAIT_MS, &purge_lock, error) &&
                      outlook_take(home, &outlook, error) && check_has_state(home, &outlook, error) &&
                      (outlook.point.identity.system_id == 0 || state_copy(home, stage, error)) &&
                      stage_records(home, stage, error) && stage_queue(home, stage, error) &&
                      stage_logs(home, stage, &outlook, error);
    record->system_id = outlook.identity.system_id;
    record->scn = outlook.required;
    outlook_free(&outlook);
    file_close(&purge_lock);
    return done;
}

/* Capture goes on during the copy, so the logs must be held from now, unless an earlier backup holds them already. */
static bool hold_logs(const char *home, const BackupRecord *record, bool *provisional, Error *error)
{
    BackupRecord earlier;
    if (!backup_record_load(home, &earlier, error))
        return false;
    *provisional = backup_record_hold(&earlier, record->system_id) == SCN_MAX;
    return !*provisional || backup_record_save(home, record, error);
}

static bool lock_backup(const char *home, File *lock, Error *error)
{
    return home_lock(home, BACKUP_LOCK, 0, lock, error) || error_prefix(error, "another backup may be under way");
}

static bool lies_within(const char *path, const char *folder)
{
    char *inner = realpath(path, NULL), *outer = realpath(folder, NULL);
    const bool within = inner && outer && text_starts_with(inner, outer) &&
                        (inner[strlen(outer)] == '/' || inner[strlen(outer)] == '\0');
    free(inner);
    free(outer);
    return within;
}

static bool prepare_folder(const char *home, const char *folder, Error *error)
{
    Path existing = path_format("%s", folder);
    while (!path_exists(existing.text))
        existing = path_parent(existing.text);
    if (lies_within(existing.text, home))
        return error_set(error, ERROR_CONFIG, "Name a folder on another disk.",
                         "cannot keep a backup in \"%s\", which is inside the home", folder);
    NameList list = {0};
    const bool listed = folder_create(folder, error) && folder_list(folder, &list, error);
    const size_t count = list.count;
    name_list_free(&list);
    return listed && (count == 0 || error_set(error, ERROR_FAILED, "Name a new or empty folder.",
                                              "cannot write a backup into \"%s\", which is not empty", folder));
}

static Path stage_path(const char *home)
{
    return path_format("%s%s", home, STAGE);
}

/* A backup of damage could not be restored, and would release the logs of the last good one. */
static bool check_stage(const char *stage, Error *error)
{
    if (repair_check_copy(stage, error))
        return true;
    char *part = strstr(error->message, STAGE); /* the home's own file is the one to name */
    if (part)
        memmove(part, part + strlen(STAGE), strlen(part + strlen(STAGE)) + 1);
    return error_prefix(error, "cannot back up the home");
}

bool backup_clear_leftovers(const char *home, Error *error)
{
    const Path stage = stage_path(home);
    return !path_exists(stage.text) || home_is_locked(home, BACKUP_LOCK) || folder_remove(stage.text, error);
}

static void clean_up(const char *home, const char *stage, bool forget)
{
    Error error;
    if (!folder_remove(stage, &error) || (forget && !backup_record_forget(home, &error)))
        log_warning("%s", error.message);
}

bool backup_take(const char *home, const char *folder, BackupRecord *record, Error *error)
{
    *record = (BackupRecord){.time = clock_now(), .folder = path_absolute(folder)};
    const Path stage = stage_path(home);
    Turn turn = {0};
    File lock = {0};
    bool provisional = false;
    bool done = prepare_folder(home, record->folder.text, error) && turn_take(home, &turn, error) &&
                lock_backup(home, &lock, error) && stage_home(home, stage.text, record, error) &&
                hold_logs(home, record, &provisional, error);
    turn_release(&turn);
    done = done && check_stage(stage.text, error) && copy_tree(stage.text, folder, COPY_CONTENTS, error) &&
           backup_record_save(folder, record, error) && backup_record_save(home, record, error);
    log_progress_end();
    if (lock.path)
        clean_up(home, stage.text, provisional && !done);
    file_close(&lock);
    return done;
}
