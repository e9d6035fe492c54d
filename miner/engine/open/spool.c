#include "miner/engine/open/spool.h"

#include "common/base/crc32c.h"
#include "common/base/remedies.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FRAME_HEADER_SIZE = 8,
    FRAME_TARGET_SIZE = 256 * 1024, /* a frame is read whole, so only one huge change makes it much larger */
    CACHE_STEP = 8 * 1024 * 1024,
};

static size_t frame_size_at(const Buffer *changes, size_t start)
{
    size_t end = start;
    while (end < changes->size && end - start < FRAME_TARGET_SIZE) {
        ChangeHeader header;
        memcpy(&header, changes->data + end, sizeof header);
        end += change_size(&header);
    }
    return end - start;
}

static bool write_frames(Buffer *changes, const File *file, uint64_t *file_end, Error *error)
{
    for (size_t at = 0; at < changes->size;) {
        const size_t size = frame_size_at(changes, at);
        const uint32_t header[] = {(uint32_t)size, crc32c(0, changes->data + at, size)};
        if (!file_write_at(file, header, sizeof header, *file_end, error) ||
            !file_write_at(file, changes->data + at, size, *file_end + sizeof header, error))
            return false;
        *file_end += sizeof header + size;
        at += size;
    }
    buffer_clear(changes);
    return true;
}

/* The file is not kept open, since thousands of transactions may have one. */
bool spool_spill(Spool *spool, const char *path, Error *error)
{
    /* A file left under this name may be linked from a saved state, so it must not be written over. */
    if (!spool->path && !file_remove(path, error))
        return false;
    File file;
    if (!file_open(&file, path, spool->path ? O_WRONLY : O_WRONLY | O_CREAT, error))
        return false;
    if (!spool->path)
        spool->path = string_copy(path);
    const uint64_t before = spool->file_size;
    const bool written = write_frames(&spool->memory, &file, &spool->file_size, error);
    if (before / CACHE_STEP != spool->file_size / CACHE_STEP)
        file_start_writing(&file);
    file_close(&file);
    return written;
}

bool spool_spill_to_scratch(Spool *spool, Error *error)
{
    return (spool->scratch.path || file_open_scratch(&spool->scratch, NULL, error)) &&
           write_frames(&spool->memory, &spool->scratch, &spool->scratch_size, error);
}

bool spool_sync(Spool *spool, Error *error)
{
    if (spool->synced_size == spool->file_size)
        return true;
    File file;
    if (!file_open(&file, spool->path, O_WRONLY, error))
        return false;
    const bool synced = file_sync(&file, error);
    file_close(&file);
    if (synced)
        spool->synced_size = spool->file_size;
    return synced;
}

static bool fit_file(const File *file, uint64_t size, bool cut, Error *error)
{
    uint64_t found;
    if (!file_size(file, &found, error))
        return false;
    if (found < size)
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "spill file \"%s\" has %" PRIu64 " bytes, not %" PRIu64,
                         file->path, found, size);
    return found == size || !cut || file_truncate(file, size, error);
}

bool spool_adopt(Spool *spool, const char *path, uint64_t size, bool cut, Error *error)
{
    if (!path_exists(path))
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "spill file \"%s\" is missing", path);
    File file;
    if (!file_open(&file, path, cut ? O_RDWR : O_RDONLY, error))
        return false;
    const bool fits = fit_file(&file, size, cut, error);
    file_close(&file);
    spool->path = string_copy(path);
    spool->file_size = spool->synced_size = size;
    return fits;
}

void spool_reset(Spool *spool)
{
    if (spool->scratch.path)
        file_close(&spool->scratch);
    free(spool->path);
    *spool = (Spool){.memory = spool->memory};
    buffer_clear(&spool->memory);
}

SpoolReader spool_reader_copy(const SpoolReader *reader)
{
    SpoolReader copy = *reader;
    copy.file = (File){0};
    copy.is_ahead = true;
    copy.frame = (Buffer){0};
    if (!copy.in_memory) {
        buffer_add(&copy.frame, reader->changes.next, reader->changes.left);
        copy.changes = cursor_over(copy.frame.data, copy.frame.size);
    }
    return copy;
}

void spool_reader_close(SpoolReader *reader)
{
    if (spool_spilled(reader->spool) == 0)
        return;
    file_close(&reader->file);
    buffer_free(&reader->frame);
}

static bool read_frame(const File *file, uint64_t offset, uint64_t end, Buffer *frame, Error *error)
{
    uint32_t header[2];
    if (!file_read_exact(file, header, sizeof header, offset, error))
        return false;
    const size_t size = header[0];
    buffer_clear(frame);
    if (size > 0 && offset + sizeof header + size <= end) {
        if (!file_read_exact(file, buffer_reserve(frame, size), size, offset + sizeof header, error))
            return false;
        frame->size = size;
        if (crc32c(0, frame->data, size) == header[1])
            return true;
    }
    return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "spill file \"%s\" is damaged at byte %" PRIu64, file->path,
                     offset);
}

bool spool_reader_load(SpoolReader *reader, Error *error)
{
    const Spool *spool = reader->spool;
    const uint64_t at = reader->spilled_read;
    if (at == spool_spilled(spool)) {
        reader->in_memory = true;
        reader->changes = cursor_over(spool->memory.data, spool->memory.size);
        return true;
    }
    if (at >= spool->file_size) {
        if (!read_frame(&spool->scratch, at - spool->file_size, spool->scratch_size, &reader->frame, error))
            return false;
    } else if ((!reader->file.path && !file_open(&reader->file, spool->path, O_RDONLY, error)) ||
               !read_frame(&reader->file, at, spool->file_size, &reader->frame, error)) {
        return false;
    }
    reader->spilled_read += FRAME_HEADER_SIZE + reader->frame.size;
    reader->changes = cursor_over(reader->frame.data, reader->frame.size);
    /* The queue is growing by as much, and can have this cache in place of the logs' or the target's. */
    if (at < spool->file_size && !reader->is_ahead && at / CACHE_STEP != reader->spilled_read / CACHE_STEP)
        file_drop_cache(&reader->file, at - at % CACHE_STEP, CACHE_STEP);
    return true;
}

bool spool_reader_refuse(Error *error)
{
    return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "the saved changes of an open transaction are damaged");
}
