/* The head file is one record, rewritten in place and never synced: version u16, flags u16, generation u64, the
 * QueueEnd, and a CRC-32C. The writer makes it anew whenever it opens the queue. */
#include "common/queue/head.h"

#include "common/base/calendar.h"
#include "common/base/crc32c.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "common/queue/block.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    HEAD_SIZE = 56,
    FLAG_GROWING = 1,
    NAME_DIGITS = 16,
    TORN_READ_TRIES = 100,
};

static const char HEAD_HINT[] =
    "Start \"placer run\", which writes it again. If that is running, run \"placer repair\".";

Path queue_folder(const char *home)
{
    return path_format("%s/queue", home);
}

Path queue_file_path(const char *home, Scn after)
{
    return path_format("%s/queue/%016" PRIX64 ".queue", home, after);
}

Path queue_head_path(const char *home)
{
    return path_format("%s/queue/head", home);
}

bool queue_name_parse(const char *name, const char *suffix, Scn *after)
{
    *after = strtoull(name, NULL, 16);
    return strspn(name, "0123456789ABCDEF") == NAME_DIGITS && strcmp(name + NAME_DIGITS, suffix) == 0;
}

bool queue_list(const char *home, QueueFile **files, size_t *count, Error *error)
{
    *files = NULL;
    *count = 0;
    NameList names;
    if (!folder_list(queue_folder(home).text, &names, error))
        return false;
    *files = memory_zeroed(names.count, sizeof **files);
    for (size_t at = 0; at < names.count; at++) {
        Scn after;
        if (!queue_name_parse(names.names[at], ".queue", &after))
            continue;
        struct stat status;
        if (stat(queue_file_path(home, after).text, &status) == 0) /* else it was purged just now */
            (*files)[(*count)++] =
                (QueueFile){after, (uint64_t)status.st_size, (Timestamp)status.st_mtime * MICROSECONDS_PER_SECOND};
    }
    name_list_free(&names);
    return true;
}

void queue_end_encode(Buffer *out, const QueueEnd *end)
{
    buffer_add_u64(out, end->file);
    buffer_add_u64(out, end->size);
    buffer_add_u64(out, end->through);
    buffer_add_u64(out, end->last_commit);
    buffer_add_u64(out, (uint64_t)end->last_time);
}

QueueEnd queue_end_decode(Cursor *cursor)
{
    QueueEnd end;
    end.file = cursor_u64(cursor);
    end.size = cursor_u64(cursor);
    end.through = cursor_u64(cursor);
    end.last_commit = cursor_u64(cursor);
    end.last_time = (Timestamp)cursor_u64(cursor);
    return end;
}

bool queue_head_read(const File *file, QueueHead *head, Error *error)
{
    *head = (QueueHead){0};
    for (int tries = 0; tries < TORN_READ_TRIES; tries++, sched_yield()) {
        uint8_t bytes[HEAD_SIZE] = {0};
        size_t got;
        if (!file_read_at(file, bytes, sizeof bytes, 0, &got, error))
            return false;
        if (got == 0)
            return true;
        if (load_u32(bytes + HEAD_SIZE - 4) != crc32c(0, bytes, HEAD_SIZE - 4))
            continue;
        Cursor cursor = cursor_over(bytes, sizeof bytes);
        const uint32_t version = cursor_u16(&cursor);
        if (version > QUEUE_FORMAT_VERSION)
            return format_too_new(error, "the queue", version, QUEUE_FORMAT_VERSION);
        head->is_growing = cursor_u16(&cursor) & FLAG_GROWING;
        head->generation = cursor_u64(&cursor);
        head->end = queue_end_decode(&cursor);
        return true;
    }
    return error_set(error, ERROR_TRANSIENT, HEAD_HINT, "\"%s\" is damaged", file->path);
}

bool queue_head_write(const File *file, const QueueHead *head, Error *error)
{
    Buffer bytes = {0};
    buffer_add_u16(&bytes, QUEUE_FORMAT_VERSION);
    buffer_add_u16(&bytes, head->is_growing ? FLAG_GROWING : 0);
    buffer_add_u64(&bytes, head->generation);
    queue_end_encode(&bytes, &head->end);
    buffer_add_u32(&bytes, crc32c(0, bytes.data, bytes.size));
    const bool written = file_write_at(file, bytes.data, bytes.size, 0, error);
    buffer_free(&bytes);
    return written;
}

static bool load_if_there(const char *home, QueueHead *head, Error *error)
{
    *head = (QueueHead){0};
    const Path path = queue_head_path(home);
    if (!path_exists(path.text))
        return true;
    File file;
    const bool loaded = file_open(&file, path.text, O_RDONLY, error) && queue_head_read(&file, head, error);
    file_close(&file);
    return loaded;
}

/* The head is written before the first file, so files without one must not pass for an empty queue. */
bool queue_head_load(const char *home, QueueHead *head, Error *error)
{
    if (!load_if_there(home, head, error))
        return false;
    if (head->generation != 0)
        return true;
    QueueFile *files;
    size_t count;
    const bool loaded = queue_list(home, &files, &count, error) && load_if_there(home, head, error);
    free(files);
    return loaded &&
           (count == 0 || head->generation != 0 ||
            error_set(error, ERROR_TRANSIENT, HEAD_HINT, "\"%s\" is missing or empty", queue_head_path(home).text));
}
