#include "miner/capture/failover/rewind.h"

#include "common/base/log.h"
#include "common/home/home.h"
#include "common/io/copy.h"
#include "miner/capture/control/turn.h"
#include "miner/retention/backup_record.h"

#include <stdlib.h>

static Path draft_folder(const char *home)
{
    return path_format("%s/rewind.draft", home);
}

static Path decided_folder(const char *home)
{
    return path_format("%s/rewind", home);
}

static bool plan_from(const char *home, const CommitPoint *point, RewindPlan *plan, Error *error)
{
    const Fork *fork = &plan->fork;
    *plan = (RewindPlan){0};
    if (point->scn != 0 && !fork_find(home, point->timeline, &plan->fork, error))
        return false;
    plan->last_commit = point->queue.last_commit;
    if (fork->scn == 0 || (point->scn <= fork->scn && plan->last_commit < fork->scn))
        return error_set(error, ERROR_FAILED,
                         "If there was a failover, let the shipper send the new timeline's history first.",
                         "there is nothing to rewind: capture has not passed a fork of its timeline");
    RestartPoint restart;
    if (!fork_check_builds(point, fork, error) || !restart_point_before(home, fork->scn, &restart, error))
        return false;
    plan->restart = restart.scn;
    return restart.scn != 0 ||
           error_set(error, ERROR_FAILED,
                     "Restore a backup of the home from before the fork. Or start again: `placer capture drop "
                     "DATABASE`, `placer-ship build`, then `placer instantiate NAME --reload`.",
                     "cannot rewind to the fork at %s: every restart point before it has been purged",
                     scn_text(fork->scn).text);
}

bool rewind_plan(const char *home, RewindPlan *plan, Error *error)
{
    CommitPoint point = {0};
    const bool done = point_load(home, &point, error) && plan_from(home, &point, plan, error);
    point_free(&point);
    return done;
}

/* The queue is cut at the restart point, or at the start of the file with the fork in it if that is later. */
static bool choose_queue_end(const char *home, Scn fork, QueueEnd *end, Error *error)
{
    QueueFile *files;
    size_t count;
    if (!queue_list(home, &files, &count, error))
        return false;
    Scn after = count > 0 && files[0].after >= fork ? fork - 1 : 0;
    for (size_t at = 0; at < count && files[at].after < fork; at++)
        after = files[at].after;
    free(files);
    if (after > end->file)
        *end = (QueueEnd){.file = after, .through = after + 1, .last_commit = after};
    return true;
}

void rewind_carry_decisions(const json_t *now, json_t *then)
{
    static const char *const keys[] = {"dropped", "skips", "restored", "first_scn", "rules", "tracked", "holes"};
    for (size_t at = 0; at < LENGTH_OF(keys); at++) {
        json_t *value = json_object_get(now, keys[at]);
        if (value)
            json_object_set(then, keys[at], value);
    }
}

typedef struct {
    const char *home;
    const RewindPlan *plan;
    CommitPoint now;
} Rewind;

/* The new timeline gives the xids from past the fork to other transactions. */
static void forget_skips_past(json_t *facts, Scn fork)
{
    json_t *skips = json_object_get(facts, "skips");
    for (size_t at = json_array_size(skips); at-- > 0;) {
        if (tree_scn(json_array_get(skips, at), "scn") > fork)
            json_array_remove(skips, at);
    }
}

static bool redirect(CommitPoint *then, Dictionary *dictionary, void *context, Error *error)
{
    (void)dictionary;
    const Rewind *rewind = context;
    then->timeline = rewind->plan->fork.new_timeline;
    rewind_carry_decisions(rewind->now.facts, then->facts);
    forget_skips_past(then->facts, rewind->plan->fork.scn);
    return choose_queue_end(rewind->home, rewind->plan->fork.scn, &then->queue, error);
}

/* Spill files are copied, not linked, since capture cuts them back and writes on. */
static bool copy_restart_point(const char *home, Scn restart, const char *draft, Error *error)
{
    const Path saved = restart_point_path(home, restart);
    return copy_tree(state_spill_folder(saved.text).text, state_spill_folder(draft).text, COPY_CONTENTS, error) &&
           dictionary_copy(state_dictionary_folder(saved.text).text, state_dictionary_folder(draft).text, error);
}

bool rewind_prepare(const char *home, Scn restart, PointChange *change, void *context, Error *error)
{
    const Path draft = draft_folder(home);
    return folder_remove(draft.text, error) && folder_create(state_spill_folder(draft.text).text, error) &&
           (restart == 0 || copy_restart_point(home, restart, draft.text, error)) &&
           point_update(draft.text, change, context, error) && folder_sync(draft.text, error);
}

bool rewind_decide(const char *home, Scn restart, Error *error)
{
    return restart_point_remove_after(home, restart, error) &&
           file_rename(draft_folder(home).text, decided_folder(home).text, error) && rewind_finish(home, error);
}

/* Its state is that of the abandoned timeline, and it has no restart point to go back to. */
static bool forget_stranded_backup(const char *home, const Fork *fork, Error *error)
{
    BackupRecord backup;
    if (!backup_record_load(home, &backup, error))
        return false;
    if (backup.scn <= fork->scn)
        return true;
    log_warning("the backup in \"%s\" lies past the fork and cannot be used: take a new one", backup.folder.text);
    return backup_record_forget(home, error);
}

bool rewind_perform(const char *home, const RewindPlan *plan, Error *error)
{
    Rewind rewind = {.home = home, .plan = plan};
    File backup_lock = {0}, purge_lock = {0};
    const bool done = home_lock(home, BACKUP_LOCK, HOME_SHORT_LOCK_WAIT_MS, &backup_lock, error) &&
                      home_lock(home, PURGE_LOCK, HOME_SHORT_LOCK_WAIT_MS, &purge_lock, error) &&
                      point_load(home, &rewind.now, error) &&
                      rewind_prepare(home, plan->restart, redirect, &rewind, error) &&
                      fork_record(home, &rewind.now, &plan->fork, error) &&
                      forget_stranded_backup(home, &plan->fork, error) && rewind_decide(home, plan->restart, error);
    point_free(&rewind.now);
    file_close(&purge_lock);
    file_close(&backup_lock);
    return done;
}

static bool move_into_place(Path (*part)(const char *folder), const char *home, Error *error)
{
    const Path new = part(decided_folder(home).text), old = part(home);
    return !path_exists(new.text) || (folder_remove(old.text, error) && file_rename(new.text, old.text, error) &&
                                      folder_sync(decided_folder(home).text, error));
}

bool rewind_finish(const char *home, Error *error)
{
    const Path decided = decided_folder(home);
    if (!path_exists(decided.text))
        return true;
    return move_into_place(state_spill_folder, home, error) && move_into_place(state_dictionary_folder, home, error) &&
           folder_remove(decided.text, error) && folder_sync(home, error);
}
