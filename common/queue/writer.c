#include "common/queue/writer.h"

#include "common/base/remedies.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/queue/damage.h"
#include "common/queue/shown.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FILE_TARGET_SIZE = 16 * 1024 * 1024,
    /* Each file repeats its tables' definitions, so with thousands of tables it grows to keep their share small. */
    FILE_SIZE_PER_DEFINITION_BYTE = 16,
    FILE_LARGEST_TARGET_SIZE = 128 * 1024 * 1024,
    WRITE_BACK_SIZE = FILE_TARGET_SIZE,
    /* A quiet queue closes its file now and then too, or `keep` could never drop old changes. */
    FILE_TARGET_AGE_MS = 60 * 60 * 1000,
};

struct QueueWriter {
    char *home;
    File lock;
    File head_file;
    File file;
    int64_t file_opened_ms;
    uint64_t written; /* bytes in the file, which may end inside a transaction */
    QueueHead head;   /* as readers last saw it */
    QueueEnd whole;   /* after the last whole transaction that was written */
    Scn *unsynced;    /* files written since the last sync, other than the open one */
    size_t unsynced_count;
    size_t unsynced_capacity;
    bool is_growing;
    bool file_is_dirty;
    bool folder_is_dirty;
    Encoder *encoder;
};

static bool open_file(QueueWriter *writer, Error *error)
{
    file_close(&writer->file);
    writer->written = writer->whole.size;
    writer->file_opened_ms = clock_ms();
    writer->folder_is_dirty = true;
    return file_open(&writer->file, queue_file_path(writer->home, writer->whole.file).text, O_WRONLY | O_CREAT, error);
}

static bool start_next_file(QueueWriter *writer, Error *error)
{
    writer->unsynced =
        memory_grow(writer->unsynced, &writer->unsynced_capacity, writer->unsynced_count + 1, sizeof(Scn));
    writer->unsynced[writer->unsynced_count++] = writer->whole.file;
    writer->whole.file = writer->whole.last_commit;
    writer->whole.size = 0;
    encoder_forget_tables(writer->encoder);
    return open_file(writer, error);
}

static bool show_readers(QueueWriter *writer, Error *error)
{
    if (memcmp(&writer->head.end, &writer->whole, sizeof writer->whole) == 0 &&
        writer->head.is_growing == writer->is_growing)
        return true;
    writer->head.is_growing = writer->is_growing;
    writer->head.end = writer->whole;
    return queue_head_write(&writer->head_file, &writer->head, error);
}

static bool file_is_full(const QueueWriter *writer)
{
    const uint64_t repaying_size = encoder_definition_bytes(writer->encoder) * FILE_SIZE_PER_DEFINITION_BYTE;
    return (writer->written >= FILE_TARGET_SIZE && writer->written >= repaying_size) ||
           writer->written >= FILE_LARGEST_TARGET_SIZE || clock_ms() - writer->file_opened_ms >= FILE_TARGET_AGE_MS;
}

static bool append_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    QueueWriter *writer = context;
    const Transaction *last = encoder_last_committed(writer->encoder);
    if (ends_at_commit && last->commit_scn <= writer->whole.last_commit)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot queue the commit at %s after the one at %s",
                         scn_text(last->commit_scn).text, scn_text(writer->whole.last_commit).text);
    if (!file_write_at(&writer->file, block, size, writer->written, error))
        return false;
    /* Writing back begins now and is waited for at the next sync, so mining does not stall there. */
    if (writer->written / WRITE_BACK_SIZE != (writer->written + size) / WRITE_BACK_SIZE)
        file_start_writing(&writer->file);
    writer->written += size;
    writer->file_is_dirty = true;
    if (!ends_at_commit)
        return true;

    writer->whole.size = writer->written;
    writer->whole.last_commit = last->commit_scn;
    if (last->commit_time)
        writer->whole.last_time = last->commit_time;
    if (writer->whole.through <= last->commit_scn)
        writer->whole.through = last->commit_scn + 1;
    return (!file_is_full(writer) || start_next_file(writer, error)) && show_readers(writer, error);
}

static bool remove_later_files(const QueueWriter *writer, Error *error)
{
    QueueFile *files;
    size_t count;
    bool removed = queue_list(writer->home, &files, &count, error);
    for (; removed && count > 0 && files[count - 1].after > writer->whole.file; count--)
        removed = file_remove(queue_file_path(writer->home, files[count - 1].after).text, error);
    free(files);
    return removed && queue_unmark_from(writer->home, writer->whole.file + (writer->whole.size > 0), error);
}

static bool cut_back(QueueWriter *writer, Error *error)
{
    uint64_t size;
    if (!remove_later_files(writer, error) || !open_file(writer, error) || !file_size(&writer->file, &size, error))
        return false;
    if (size < writer->whole.size && !queue_is_marked(writer->home, writer->whole.file))
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT,
                         "queue file \"%s\" has %" PRIu64 " bytes, but %" PRIu64 " were synced", writer->file.path,
                         size, writer->whole.size);
    return size <= writer->whole.size || file_truncate(&writer->file, writer->whole.size, error);
}

/* A file is read from its start, so whatever were added to a damaged one would be lost too. */
static bool leave_damaged_file(QueueWriter *writer, Error *error)
{
    return writer->whole.size == 0 || !queue_is_marked(writer->home, writer->whole.file) ||
           start_next_file(writer, error);
}

/* The new generation is announced before anything is cut, so a reader that saw the old one read the old bytes. */
static bool announce_generation(QueueWriter *writer, Error *error)
{
    QueueHead before;
    if (!file_open(&writer->head_file, queue_head_path(writer->home).text, O_RDWR | O_CREAT, error))
        return false;
    Error cause;
    if (!queue_head_read(&writer->head_file, &before, &cause) && cause.kind == ERROR_UNSUPPORTED) {
        *error = cause;
        return false;
    }
    if (before.end.last_commit > writer->whole.last_commit && !queue_note_shown(writer->home, &before.end, error))
        return false;
    const uint64_t now = (uint64_t)clock_now();
    writer->head = (QueueHead){now > before.generation ? now : before.generation + 1, writer->whole, false};
    return queue_head_write(&writer->head_file, &writer->head, error);
}

bool queue_writer_open(const char *home, const QueueEnd *end, QueueWriter **writer, Error *error)
{
    QueueWriter *opened = memory_zeroed(1, sizeof *opened);
    opened->home = string_copy(home);
    opened->whole = *end;
    opened->encoder = encoder_new(append_block, opened);
    if (!home_lock(home, "queue", HOME_LOCK_WAIT_MS, &opened->lock, error) || !announce_generation(opened, error) ||
        !cut_back(opened, error) || !leave_damaged_file(opened, error) || !show_readers(opened, error)) {
        queue_writer_close(opened);
        opened = NULL;
    }
    *writer = opened;
    return opened != NULL;
}

void queue_writer_close(QueueWriter *writer)
{
    if (!writer)
        return;
    encoder_free(writer->encoder);
    file_close(&writer->file);
    file_close(&writer->head_file);
    file_close(&writer->lock);
    free(writer->unsynced);
    free(writer->home);
    free(writer);
}

Encoder *queue_writer_encoder(QueueWriter *writer)
{
    return writer->encoder;
}

void queue_writer_expect_more(QueueWriter *writer, bool more)
{
    writer->is_growing = more;
}

bool queue_writer_publish(QueueWriter *writer, Scn through, Error *error)
{
    /* Set first, so that one write of the head shows both. */
    if (through > writer->whole.through)
        writer->whole.through = through;
    return encoder_flush(writer->encoder, error) && leave_damaged_file(writer, error) && show_readers(writer, error);
}

static bool sync_closed_files(QueueWriter *writer, Error *error)
{
    for (; writer->unsynced_count > 0; writer->unsynced_count--) {
        const Path path = queue_file_path(writer->home, writer->unsynced[writer->unsynced_count - 1]);
        File file;
        const bool synced = file_open(&file, path.text, O_WRONLY, error) && file_sync(&file, error);
        file_close(&file);
        if (!synced)
            return false;
    }
    return true;
}

bool queue_writer_sync(QueueWriter *writer, Scn through, QueueEnd *end, Error *error)
{
    if (!queue_writer_publish(writer, through, error) || !sync_closed_files(writer, error) ||
        (writer->file_is_dirty && !file_sync(&writer->file, error)) ||
        (writer->folder_is_dirty && !folder_sync(queue_folder(writer->home).text, error)))
        return false;
    writer->file_is_dirty = writer->folder_is_dirty = false;
    *end = writer->whole;
    return true;
}
