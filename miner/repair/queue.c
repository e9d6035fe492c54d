/* The queue's head, and going on past queue files that cannot be mined again. */
#include "miner/repair/state.h"

#include "common/base/log.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/queue/writer.h"
#include "miner/retention/queue_holds.h"

#include <stdlib.h>

/* Adds a sentence for each consumer that holds the queue from before `start`, if there is a buffer. */
static bool visit_holders(const char *home, Scn start, Scn *oldest, Buffer *advice, Error *error)
{
    NameList names;
    bool done = consumer_list(home, &names, error);
    *oldest = SCN_MAX;
    for (size_t at = 0; done && at < names.count; at++) {
        Consumer consumer;
        Error next;
        done = consumer_load(home, names.names[at], &consumer, error);
        if (consumer.exists && !consumer.lost && !consumer.ended && consumer.released.scn < start) {
            *oldest = scn_min(*oldest, consumer.released.scn);
            consumer_hint_restart(names.names[at], &consumer, &next);
            if (advice)
                buffer_format(advice, " \"%s\" cannot get past it. %s", names.names[at], next.hint);
        }
        consumer_free(&consumer);
    }
    name_list_free(&names);
    return done;
}

bool repair_find_hold(const char *home, Scn *hold, Error *error)
{
    return visit_holders(home, SCN_MAX, hold, NULL, error);
}

static bool find_unmarked_damage(const char *home, const QueueEnd *end, QueueDamage *damage, Error *error)
{
    Scn start;
    return queue_find_sound_start(home, &start, error) && queue_find_damage(home, start, end, damage, error);
}

/* A load that starts after the mark gets none of the transactions before it, just as if they had been purged. */
static bool mark(const char *home, Scn damaged, Error *error)
{
    QueueFile *files;
    size_t count;
    bool done = queue_list(home, &files, &count, error);
    for (size_t at = 0; done && at < count && files[at].after < damaged; at++)
        done = queue_note_dropped(home, files[at].after, error);
    free(files);
    return done && queue_note_dropped(home, damaged, error) && queue_mark(home, damaged, error);
}

/* That writes the head anew, cuts off what was never synced, and leaves a marked file. */
static bool reopen(const char *home, const QueueEnd *end, Error *error)
{
    QueueWriter *writer = NULL;
    const bool done = !end || home_is_locked(home, "queue") || queue_writer_open(home, end, &writer, error);
    queue_writer_close(writer);
    return done;
}

static bool pass_damage(Repair *repair, const QueueEnd *end, const QueueDamage *damage, Error *error)
{
    const char *home = repair->home;
    Buffer advice = {0};
    Scn start, oldest;
    const bool done =
        mark(home, damage->last_file, error) && reopen(home, end, error) &&
        queue_find_sound_start(home, &start, error) && visit_holders(home, start, &oldest, &advice, error) &&
        repair_mended(repair, "queue", &damage->first, "The queue goes on after %s.%s", scn_text(start).text,
                      advice.size ? buffer_text(&advice) : " No consumer needs more.");
    buffer_free(&advice);
    return done;
}

bool repair_queue(Repair *repair, const QueueEnd *end, Error *error)
{
    QueueHead head;
    QueueDamage damage;
    Error head_damage;
    const bool head_is_damaged = !queue_head_load(repair->home, &head, &head_damage);
    if (head_is_damaged) {
        *error = head_damage;
        error->kind = error->kind == ERROR_TRANSIENT ? ERROR_CORRUPT : error->kind;
        if (!repair_meets(repair, "queue", error))
            return false;
    }
    if (!find_unmarked_damage(repair->home, end, &damage, error))
        return false;
    if (damage.found) {
        *error = damage.first;
        if (!repair_meets(repair, "queue", error) || (repair->mends && !pass_damage(repair, end, &damage, error)))
            return false;
    }
    if (!repair->mends || !(head_is_damaged || repair_has_changed_capture(repair)))
        return true;
    return reopen(repair->home, end, error) &&
           (!head_is_damaged || repair_mended(repair, "queue", &head_damage, "It was written again."));
}

bool repair_pass_queue_damage(const char *home, Error *error)
{
    QueueDamage damage;
    if (!find_unmarked_damage(home, NULL, &damage, error))
        return false;
    if (damage.found)
        log_warning("%s; the load starts after it", damage.first.message);
    return !damage.found || mark(home, damage.last_file, error);
}
