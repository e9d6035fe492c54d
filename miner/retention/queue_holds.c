#include "miner/retention/queue_holds.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/home/source.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"
#include "miner/capture/saved/point.h"

#include <stdio.h>
#include <stdlib.h>

static bool holds_queue(const Consumer *consumer)
{
    return consumer->exists && !consumer->ended && !consumer->lost;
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
        done = consumer_load(home, names.names[at], &consumer, error);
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

typedef struct {
    uint64_t highest_xid;
    uint64_t size; /* of the blocks that were read */
} FileScan;

static bool scan_block(Decoder *decoder, const Buffer *block, FileScan *scan, Error *error)
{
    if (!decoder_feed(decoder, block->data, block->size, error))
        return false;
    for (const Entry *entry; decoder_next(decoder, &entry, error);) {
        if (!entry)
            return true;
        if (entry->kind == ENTRY_BEGIN && entry->transaction->xid > scan->highest_xid)
            scan->highest_xid = entry->transaction->xid;
    }
    return false;
}

/* Reads a queue file's blocks up to the first that has a commit past `through`. */
static bool scan_file(const char *path, Scn through, FileScan *scan, Error *error)
{
    *scan = (FileScan){0};
    File file;
    Buffer block = {0};
    Decoder *decoder = decoder_new();
    uint64_t size = 0;
    bool done = file_open(&file, path, O_RDONLY, error) && file_size(&file, &size, error);
    while (done && scan->size < size) {
        done = block_read(&file, scan->size, size, &block, error) && scan_block(decoder, &block, scan, error);
        if (decoder_last_commit(decoder) > through)
            break;
        scan->size += block.size;
    }
    decoder_free(decoder);
    buffer_free(&block);
    file_close(&file);
    return done;
}

/* A damaged file must still be able to go, so then every xid that capture has seen counts as dropped. */
static bool find_highest_xid(const char *home, const char *path, uint64_t *xid, Error *error)
{
    FileScan scan;
    Error failure = {0};
    if (scan_file(path, SCN_MAX, &scan, &failure)) {
        *xid = scan.highest_xid;
        return true;
    }
    CommitPoint point;
    const bool loaded = point_load(home, &point, error);
    const uint64_t next_xid = tree_u64(point.facts, "next_xid");
    point_free(&point);
    *xid = next_xid - 1;
    if (loaded && (failure.kind != ERROR_CORRUPT || next_xid == 0)) {
        *error = failure;
        return error_prefix(error, "could not read queue file \"%s\" before removing it", path);
    }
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

/* The note comes first, since instantiation trusts it. */
static bool note_and_remove(const char *home, const char *path, uint64_t xid, Error *error)
{
    return source_update(home, raise_dropped_xid, &xid, error) && file_remove(path, error) &&
           folder_sync(queue_folder(home).text, error);
}

bool queue_remove_oldest(const char *home, const RetentionSettings *settings, Scn file, Scn last_commit, bool *removed,
                         Error *error)
{
    const Path path = queue_file_path(home, file);
    uint64_t xid;
    File lock = {0};
    QueueHold hold;
    const bool known = find_highest_xid(home, path.text, &xid, error) &&
                       home_lock(home, "consumers", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                       queue_hold_find(home, settings, &hold, error);
    *removed = known && hold.released >= last_commit;
    const bool done = known && (!*removed || note_and_remove(home, path.text, xid, error));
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
    FileScan finished;
    Error unfinished; /* the newest file may end inside a block */
    const Path path = queue_file_path(queue->home, queue->files[first].after);
    return scan_file(path.text, released, &finished, &unfinished) && finished.size < held - limit;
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
