/* Takes capture back to a restart point, as a rewind does, but along the same history. Mining is deterministic and
 * queues no commit twice, so consumers see only a pause. */
#include "miner/repair/state.h"

#include "common/home/source.h"
#include "common/queue/search.h"
#include "miner/capture/failover/rewind.h"
#include "miner/capture/input/survey.h"

#include <stdlib.h>
#include <unistd.h>

static bool has_logs(const char *home, Scn from, const CommitPoint *now, bool *has, Error *error)
{
    History history;
    Survey survey;
    const uint32_t size = now->identity.segment_size;
    const bool done = history_load(log_store_folder(home).text, now->timeline, &history, error) &&
                      survey_take(home, &history, size, from, &survey, error);
    history_free(&history);
    *has = done && survey.whole_to >= segment_start(now->scn, size);
    return done || error->kind == ERROR_TRANSIENT;
}

/* A database that was dropped since would not be mined again. */
static bool has_same_drops(const CommitPoint *then, const CommitPoint *now)
{
    const json_t *before = json_object_get(then->facts, "dropped"), *after = json_object_get(now->facts, "dropped");
    return json_object_size(before) + json_object_size(after) == 0 || json_equal(before, after);
}

bool go_back_choose(const char *home, Scn commit, const CommitPoint *now, Scn *restart, Error *error)
{
    RestartPoint *points;
    size_t count;
    bool done = restart_point_list(home, &points, &count, error), repeats = true;
    for (*restart = 0; done && *restart == 0 && count > 0; count--) {
        CommitPoint then;
        done = point_load(restart_point_path(home, points[count - 1].scn).text, &then, error);
        if (done && then.queue.last_commit <= commit) {
            *restart = points[count - 1].scn;
            repeats = !now || (now->scn != 0 && has_same_drops(&then, now));
        }
        point_free(&then);
    }
    free(points);
    if (done && now && repeats && *restart != 0)
        done = has_logs(home, *restart, now, &repeats, error);
    *restart = repeats ? *restart : 0;
    return done;
}

typedef struct {
    const char *home;
    const CommitPoint *now;
    const QueueEnd *end;
} Return;

static bool start_empty(const Return *back, CommitPoint *point, Error *error)
{
    json_t *source;
    if (!source_load(back->home, &source, error))
        return false;
    point->identity = (LogIdentity){tree_u64(source, "system_id"), (uint32_t)tree_int(source, "segment_size")};
    point->timeline = 1;
    if (back->end->last_commit != 0)
        tree_set_bool(point->facts, "restored", true);
    json_decref(source);
    return true;
}

/* On an older timeline, the commits that were queued after its fork would count as stranded. */
static uint32_t timeline_followed(const Return *back)
{
    Transaction last = {0};
    Error unreadable;
    const Scn commit = back->end->last_commit;
    if (back->now)
        return back->now->timeline;
    return commit != 0 && queue_find_last(back->home, commit - 1, commit, &last, &unreadable) ? last.timeline : 0;
}

static bool redirect(CommitPoint *then, Dictionary *dictionary, void *context, Error *error)
{
    (void)dictionary;
    const Return *back = context;
    const uint32_t timeline = timeline_followed(back);
    if (back->now)
        rewind_carry_decisions(back->now->facts, then->facts);
    then->queue = *back->end;
    if (then->scn == 0)
        return start_empty(back, then, error);
    then->timeline = timeline > then->timeline ? timeline : then->timeline;
    return true;
}

/* Without a commit point, nothing says how much of the queue was synced. */
static bool sync_queue(const char *home, Error *error)
{
    File folder;
    const bool synced = file_open(&folder, queue_folder(home).text, O_RDONLY, error) &&
                        (syncfs(folder.descriptor) == 0 || error_system(error, "could not sync \"%s\"", folder.path));
    file_close(&folder);
    return synced;
}

bool go_back(const char *home, Scn restart, const CommitPoint *now, const QueueEnd *end, Error *error)
{
    return (now || sync_queue(home, error)) &&
           rewind_prepare(home, restart, redirect, &(Return){home, now, end}, error) &&
           rewind_decide(home, restart, error);
}
