#include "miner/retention/queue_holds.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/home/source.h"
#include "common/queue/damage.h"
#include "common/queue/scan.h"
#include "miner/capture/saved/point.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static bool holds_queue(const Consumer *consumer)
{
    return consumer->exists && !consumer->ended && !consumer->lost;
}

bool holder_load(const char *home, const char *name, Consumer *consumer, Error *error)
{
    if (consumer_load(home, name, consumer, error))
        return true;
    consumer->exists = true;
    snprintf(consumer->kind, sizeof consumer->kind, "damaged record");
    return error->kind == ERROR_CORRUPT;
}

static void note_holder(QueueHold *hold, Scn released, const char *kind, const char *name)
{
    if (released >= hold->released)
        return;
    hold->released = released;
    snprintf(hold->holder, sizeof hold->holder, "%s \"%s\"", kind, name);
}

bool queue_hold_find(const char *home, const RetentionSettings *settings, QueueHold *hold, Error *error)
{
    *hold = (QueueHold){.released = SCN_MAX};
    NameList names;
    bool done = consumer_list(home, &names, error);
    for (size_t at = 0; done && at < names.count; at++) {
        Consumer consumer;
        done = holder_load(home, names.names[at], &consumer, error);
        if (holds_queue(&consumer))
            note_holder(hold, consumer.released.scn, consumer.kind, names.names[at]);
        consumer_free(&consumer);
    }
    for (size_t at = 0; at < settings->consumer_count; at++) {
        const ConsumerSettings *configured = &settings->consumers[at];
        if (configured->starts_at_oldest && !name_list_has(&names, configured->name))
            note_holder(hold, 0, "new consumer", configured->name);
    }
    name_list_free(&names);
    return done;
}

/* A damaged file must still be able to go, so then every xid that capture has seen counts as dropped. */
static bool find_highest_xid(const char *home, Scn file, uint64_t *xid, Error *error)
{
    QueueScan scan;
    const bool scanned = queue_scan_file(home, file, UINT64_MAX, SCN_MAX, &scan, error);
    *xid = scan.highest_xid;
    if (scanned || (error->kind != ERROR_CORRUPT && error->system_code != ENOENT))
        return scanned;
    CommitPoint point;
    const bool loaded = point_load(home, &point, error);
    const uint64_t next_xid = tree_u64(point.facts, "next_xid");
    point_free(&point);
    *xid = next_xid > *xid ? next_xid - 1 : *xid;
    return loaded;
}

static bool raise_dropped_xid(json_t *source, void *context, Error *error)
{
    (void)error;
    const int64_t xid = (int64_t) * (const uint64_t *)context;
    if (xid > tree_int(source, "dropped_xid"))
        tree_set_int(source, "dropped_xid", xid);
    return true;
}

bool queue_note_dropped(const char *home, Scn file, Error *error)
{
    uint64_t xid;
    return find_highest_xid(home, file, &xid, error) && source_update(home, raise_dropped_xid, &xid, error);
}

/* The note comes first, since instantiation trusts it. */
static bool note_and_remove(const char *home, Scn file, uint64_t xid, Error *error)
{
    return source_update(home, raise_dropped_xid, &xid, error) &&
           file_remove(queue_file_path(home, file).text, error) && queue_unmark(home, file, error) &&
           folder_sync(queue_folder(home).text, error);
}

bool queue_remove_oldest(const char *home, const RetentionSettings *settings, Scn file, Scn last_commit, bool *removed,
                         Error *error)
{
    uint64_t xid;
    File lock = {0};
    QueueHold hold;
    const bool known = find_highest_xid(home, file, &xid, error) &&
                       home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                       queue_hold_find(home, settings, &hold, error);
    *removed = known && hold.released >= last_commit;
    const bool done = known && (!*removed || note_and_remove(home, file, xid, error));
    file_close(&lock);
    return done;
}

typedef struct {
    const char *home;
    QueueFile *files;
    size_t count;
} Queue;

/* The file that the position lies in is read only if it decides the matter. */
static bool holds_more_than(const Queue *queue, Scn released, uint64_t limit)
{
    size_t first = 0;
    while (first + 1 < queue->count && queue->files[first + 1].after <= released)
        first++;
    uint64_t held = 0;
    for (size_t at = first; at < queue->count; at++)
        held += queue->files[at].size;
    if (held <= limit || held - queue->files[first].size > limit)
        return held > limit;
    QueueScan finished;
    Error unfinished; /* the newest file may end inside a block */
    return queue_scan_file(queue->home, queue->files[first].after, UINT64_MAX, released, &finished, &unfinished) &&
           finished.whole.size < held - limit;
}

/* A subscriber has no section, so its own limit is in its record. */
static uint64_t max_hold_of(const RetentionSettings *settings, const char *name, const Consumer *consumer)
{
    if (tree_int(consumer->extra, "max_hold") > 0)
        return (uint64_t)tree_int(consumer->extra, "max_hold");
    for (size_t at = 0; at < settings->consumer_count; at++) {
        if (settings->consumers[at].max_hold != 0 && text_equal(settings->consumers[at].name, name))
            return settings->consumers[at].max_hold;
    }
    return settings->max_hold;
}

static bool mark_lost(Consumer *consumer, void *context, Error *error)
{
    (void)context;
    consumer->lost = true;
    return consumer->exists || error_set(error, ERROR_TRANSIENT, NULL, "a consumer was removed during a purge");
}

static bool enforce(Queue *queue, const RetentionSettings *settings, const char *name, bool dry_run, Error *error)
{
    Consumer consumer;
    bool loaded = consumer_load(queue->home, name, &consumer, error);
    if (!loaded && error->kind == ERROR_CORRUPT)
        loaded = true; /* it reads as having no record, and so is left for the operator */
    const uint64_t limit = holds_queue(&consumer) ? max_hold_of(settings, name, &consumer) : 0;
    if (limit != 0 && !queue->files)
        loaded = queue_list(queue->home, &queue->files, &queue->count, error);
    const Scn counted_from = scn_max(consumer.released.scn, consumer.held_since);
    const bool exceeds = limit != 0 && holds_more_than(queue, counted_from, limit);
    if (exceeds)
        log_warning("%s \"%s\" %s given up as lost: it holds more of the queue than its max_hold of %s", consumer.kind,
                    name, dry_run ? "would be" : "is", size_text(limit).text);
    consumer_free(&consumer);
    return loaded && (!exceeds || dry_run || consumer_update(queue->home, name, mark_lost, NULL, error));
}

bool queue_enforce_max_hold(const char *home, const RetentionSettings *settings, bool dry_run, Error *error)
{
    Queue queue = {.home = home};
    NameList names = {0};
    bool done = consumer_list(home, &names, error);
    for (size_t at = 0; done && at < names.count; at++)
        done = enforce(&queue, settings, names.names[at], dry_run, error);
    name_list_free(&names);
    free(queue.files);
    return done;
}
