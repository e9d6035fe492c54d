/* Capture's state, its restart points, and the part of the queue that can be mined again from them. */
#include "miner/repair/state.h"

#include "common/base/remedies.h"
#include "dict/store/store.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/engine/spill_check.h"
#include "miner/receive/relay_point.h"

#include <stdlib.h>

typedef struct {
    CommitPoint point;
    bool has_point; /* it can be read, though the rest of the state may be damaged */
    bool is_damaged;
    Error damage;
    QueueEnd end;
    bool has_end;
} Present;

static bool check_state(const char *folder, bool must_exist, Error *error)
{
    const Path dictionary = state_dictionary_folder(folder);
    Store *store = NULL;
    CommitPoint point = {0};
    bool sound = store_open_snapshot(dictionary.text, &store, error);
    store_close(store);
    sound = sound && point_load(folder, &point, error) &&
            spill_check(state_spill_folder(folder).text, &point.miner, error) &&
            (!must_exist || point.identity.system_id != 0 ||
             error_set(error, ERROR_CORRUPT, REPAIR_HINT, "the dictionary in \"%s\" is gone", dictionary.text));
    point_free(&point);
    return sound;
}

static bool repair_restart_point(Repair *repair, Scn scn, Error *error)
{
    if (check_state(restart_point_path(repair->home, scn).text, true, error))
        return true;
    const Error damage = *error;
    return repair_meets(repair, "restart point", error) &&
           (!repair->mends || (restart_point_remove(repair->home, scn, error) &&
                               repair_mended(repair, "restart point", &damage, "The restart point was removed.")));
}

/* The synced end, if that is known, and otherwise the head's. */
static bool find_queue_end(const char *home, Present *now, Error *error)
{
    RelayPoint relay;
    QueueHead head = {0};
    Error unreadable;
    if (!relay_point_load(home, &relay, error))
        return false;
    now->has_end = relay.exists || now->has_point || queue_head_load(home, &head, &unreadable);
    now->end = relay.exists ? relay.end : now->has_point ? now->point.queue : head.end;
    return true;
}

static bool examine(Repair *repair, Present *now, Error *error)
{
    RestartPoint *points;
    size_t count;
    Error unreadable;
    bool done = restart_point_list(repair->home, &points, &count, error);
    now->has_point = point_load(repair->home, &now->point, &unreadable) && now->point.identity.system_id != 0;
    now->is_damaged = done && !check_state(repair->home, count > 0, error);
    if (now->is_damaged) {
        now->damage = *error;
        done = repair_meets(repair, "capture", error);
    }
    for (size_t at = 0; done && at < count; at++)
        done = repair_restart_point(repair, points[at].scn, error);
    free(points);
    return done && find_queue_end(repair->home, now, error);
}

static bool report_return(Repair *repair, const char *subject, const Error *damage, Scn restart)
{
    if (restart == 0)
        return repair_mended(repair, subject, damage,
                             "No sound restart point is left, so capture starts afresh. The queue was kept.");
    return repair_mended(repair, subject, damage,
                         "Capture mines again from the restart point at %s. Consumers need no action.",
                         scn_text(restart).text);
}

/* Damage that no consumer has yet to read is not worth stopping them all for. */
static bool mine_queue_again(Repair *repair, Present *now, Error *error)
{
    const char *home = repair->home;
    QueueDamage damage;
    Scn hold, restart = 0;
    if (!repair_find_hold(home, &hold, error) ||
        !queue_find_damage(home, hold, now->has_end ? &now->end : NULL, &damage, error) ||
        (damage.found && !go_back_choose(home, damage.sound.last_commit, &now->point, &restart, error)))
        return false;
    if (restart == 0)
        return true;
    now->end = damage.sound;
    if (!repair_note_change(repair, error) || !go_back(home, restart, &now->point, &now->end, error) ||
        !queue_unmark_from(home, now->end.file, error))
        return false;
    if (now->is_damaged)
        report_return(repair, "capture", &now->damage, restart);
    now->is_damaged = false;
    return report_return(repair, "queue", &damage.first, restart);
}

static bool replace_state(Repair *repair, Present *now, Error *error)
{
    const char *home = repair->home;
    QueueDamage damage;
    Scn restart;
    if (!now->has_end) {
        if (!queue_find_damage(home, 0, NULL, &damage, error))
            return false;
        now->end = damage.sound;
        now->has_end = true;
    }
    return repair_note_change(repair, error) && go_back_choose(home, now->end.last_commit, NULL, &restart, error) &&
           go_back(home, restart, now->has_point ? &now->point : NULL, &now->end, error) &&
           report_return(repair, "capture", &now->damage, restart);
}

bool repair_state_and_queue(Repair *repair, Error *error)
{
    Present now = {0};
    const bool done = examine(repair, &now, error) &&
                      (!repair->mends || !now.has_point || mine_queue_again(repair, &now, error)) &&
                      (!repair->mends || !now.is_damaged || replace_state(repair, &now, error)) &&
                      repair_queue(repair, now.has_end ? &now.end : NULL, error);
    point_free(&now.point);
    return done;
}
