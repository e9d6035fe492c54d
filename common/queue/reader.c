#include "common/queue/reader.h"

#include "common/base/remedies.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "common/io/watch.h"
#include "common/queue/block.h"
#include "common/queue/damage.h"
#include "common/queue/decoder.h"
#include "common/queue/head.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define START_AGAIN_HINT \
    "Load an apply or a [kafka] section again with \"placer instantiate NAME --reload\". Drop a subscriber and " \
    "create it anew. For a propagation, run \"placer remove NAME\", make a new receiving home, and run \"placer " \
    "resume NAME\"."

/* How much of the open transaction has been returned. Zeroed between transactions. */
typedef struct {
    uint64_t count;
    uint64_t digest; /* of those entries' kinds, SCNs and timeline */
} Progress;

struct QueueReader {
    char *home;
    File head_file;
    QueueHead head;
    Watch *watch;
    Decoder *decoder;
    Buffer block;
    File file; /* closed until the reader has found its place */
    Scn file_name;
    uint64_t offset;
    Scn position; /* the last commit returned */
    Progress open;
    Progress earlier; /* before capture restarted, until the transaction has been read that far again */
};

bool queue_reader_open(const char *home, Scn after, QueueReader **reader, Error *error)
{
    QueueReader *opened = memory_zeroed(1, sizeof *opened);
    opened->home = string_copy(home);
    opened->decoder = decoder_new();
    queue_reader_seek(opened, after);
    if (!file_open(&opened->head_file, queue_head_path(home).text, O_RDONLY | O_CREAT, error)) {
        queue_reader_close(opened);
        opened = NULL;
    }
    *reader = opened;
    return opened != NULL;
}

void queue_reader_close(QueueReader *reader)
{
    if (!reader)
        return;
    file_close(&reader->file);
    file_close(&reader->head_file);
    watch_free(reader->watch);
    decoder_free(reader->decoder);
    buffer_free(&reader->block);
    free(reader->home);
    free(reader);
}

void queue_reader_seek(QueueReader *reader, Scn after)
{
    file_close(&reader->file);
    decoder_reset(reader->decoder);
    decoder_skip_through(reader->decoder, after);
    reader->position = after;
    reader->open = reader->earlier = (Progress){0};
}

static bool open_file(QueueReader *reader, Scn name, Error *error)
{
    file_close(&reader->file);
    decoder_reset(reader->decoder);
    reader->file_name = name;
    reader->offset = 0;
    return file_open(&reader->file, queue_file_path(reader->home, name).text, O_RDONLY, error);
}

static bool refuse_purged(Scn wanted, Error *error)
{
    return error_set(error, ERROR_FAILED, START_AGAIN_HINT, "the queue no longer holds the changes after %s",
                     scn_text(wanted).text);
}

static bool find_place(QueueReader *reader, Error *error)
{
    QueueFile *files;
    size_t count;
    if (!queue_list(reader->home, &files, &count, error))
        return false;
    const Scn wanted = scn_min(reader->position, reader->head.end.file);
    size_t at = 0;
    while (at + 1 < count && files[at + 1].after <= wanted)
        at++;
    const bool kept = count > 0 && files[at].after <= wanted;
    const Scn name = kept ? files[at].after : 0;
    free(files);
    return kept ? open_file(reader, name, error) : refuse_purged(reader->position, error);
}

/* A file is named by the last commit before it, so a missing one cannot go unnoticed. */
static bool open_next_file(QueueReader *reader, Error *error)
{
    const Scn next = decoder_last_commit(reader->decoder);
    if (decoder_in_transaction(reader->decoder) || next <= reader->file_name)
        return error_set(error, ERROR_CORRUPT, NULL, "the file is cut short");
    const Path finished = queue_file_path(reader->home, reader->file_name);
    if (!path_exists(queue_file_path(reader->home, next).text) &&
        path_exists(finished.text)) /* a purge takes the older first */
        return error_set(error, ERROR_CORRUPT, NULL, "the file is cut short, or the next is missing");
    return open_file(reader, next, error) || (error->system_code == ENOENT && refuse_purged(next, error));
}

/* Leaves the block empty at the end of the queue. */
static bool read_block(QueueReader *reader, Error *error)
{
    const QueueEnd *end = &reader->head.end;
    buffer_clear(&reader->block);
    if (!reader->file.path && (end->last_commit <= reader->position))
        return true;
    if (!reader->file.path && !find_place(reader, error))
        return false;
    for (;;) {
        uint64_t limit = end->size;
        if (reader->file_name != end->file && !file_size(&reader->file, &limit, error))
            return false;
        if (reader->offset < limit)
            return block_read(&reader->file, reader->offset, limit, &reader->block, error);
        if (reader->file_name == end->file)
            return true;
        if (!open_next_file(reader, error))
            return false;
    }
}

static bool name_the_place(const QueueReader *reader, Error *error)
{
    if (error->kind != ERROR_CORRUPT)
        return false;
    error_hint(error, "%s", queue_is_marked(reader->home, reader->file_name) ? START_AGAIN_HINT : REPAIR_HINT);
    return error_prefix(error, "queue file \"%s\", byte %" PRIu64,
                        queue_file_path(reader->home, reader->file_name).text, reader->offset);
}

/* The head is read after the block: only if its generation is unchanged were the block's bytes not being replaced. */
static bool fetch_block(QueueReader *reader, Error *error)
{
    for (;;) {
        const QueueHead before = reader->head;
        Error cause;
        const bool was_read = read_block(reader, &cause);
        if (!queue_head_read(&reader->head_file, &reader->head, error))
            return false;
        if (reader->head.generation != before.generation) {
            const Progress returned = reader->earlier.count > 0 ? reader->earlier : reader->open;
            queue_reader_seek(reader, reader->position);
            reader->earlier = returned;
        } else if (!was_read) {
            *error = cause;
            return false;
        } else if (reader->block.size > 0) {
            if (!decoder_feed(reader->decoder, reader->block.data, reader->block.size, error))
                return false;
            reader->offset += reader->block.size;
            return true;
        } else if (reader->head.end.last_commit == before.end.last_commit) {
            return true;
        }
    }
}

static bool read_entry(QueueReader *reader, const Entry **entry, Error *error)
{
    for (;;) {
        if (!decoder_next(reader->decoder, entry, error))
            return name_the_place(reader, error);
        if (*entry)
            return true;
        if (!fetch_block(reader, error))
            return name_the_place(reader, error);
        if (reader->block.size == 0)
            return true;
    }
}

static void count_entry(Progress *progress, const Entry *entry)
{
    const uint64_t odd_multiplier = UINT64_C(0x9E3779B97F4A7C15);
    const Transaction *transaction = entry->transaction;
    progress->count++;
    progress->digest = (progress->digest ^ entry->scn) * odd_multiplier + entry->kind + transaction->timeline;
}

/* A restart of capture mostly leaves the open transaction as it was, and then the caller need not know of it. */
/* A capture that has restarted takes a moment to mine again what it took back. */
static bool awaits_return(QueueReader *reader, int64_t *deadline_ms)
{
    enum {
        RETURN_WAIT_MS = 30 * 1000,
        RETURN_LOOK_MS = 100,
    };
    *deadline_ms = *deadline_ms ? *deadline_ms : clock_ms() + RETURN_WAIT_MS;
    if (clock_ms() >= *deadline_ms || stop_requested() || !home_is_locked(reader->home, "capture"))
        return false;
    queue_reader_wait(reader, RETURN_LOOK_MS);
    return true;
}

bool queue_reader_next(QueueReader *reader, const Entry **entry, Error *error)
{
    for (int64_t deadline_ms = 0;;) {
        if (!read_entry(reader, entry, error))
            return false;
        if (!*entry && reader->earlier.count > 0 && awaits_return(reader, &deadline_ms))
            continue;
        const bool goes_on = *entry && (*entry)->kind != ENTRY_COMMIT;
        if (goes_on)
            count_entry(&reader->open, *entry);
        if (reader->earlier.count == 0)
            break;
        const bool caught_up = reader->open.count == reader->earlier.count;
        if (!goes_on || (caught_up && reader->open.digest != reader->earlier.digest))
            return error_set(error, ERROR_TRANSIENT, NULL, "capture restarted while a transaction was being read");
        if (caught_up)
            reader->earlier = (Progress){0};
    }
    if (*entry && (*entry)->kind == ENTRY_COMMIT) {
        reader->position = (*entry)->transaction->commit_scn;
        reader->open = (Progress){0};
    }
    return true;
}

Scn queue_reader_through(const QueueReader *reader)
{
    return reader->head.end.through;
}

bool queue_reader_is_growing(const QueueReader *reader)
{
    return reader->head.is_growing;
}

uint64_t queue_reader_generation(const QueueReader *reader)
{
    return reader->head.generation;
}

void queue_reader_wait(QueueReader *reader, int64_t timeout_ms)
{
    if (reader->watch) {
        watch_wait(reader->watch, timeout_ms);
        return;
    }
    /* The caller looks again before the first real wait, so nothing written before now is missed. */
    reader->watch = watch_new();
    watch_add(reader->watch, reader->head_file.path);
}
