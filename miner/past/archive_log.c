#include "miner/past/archive_log.h"

#include "common/wal/archive.h"

#include <inttypes.h>

enum {
    EXPANDED_PIECE = 1024 * 1024
};

static const char DAMAGE_HINT[] = "Replace the file with a good copy from the archive, a backup or a standby.";

/* Into a scratch file, since a segment can be larger than the memory limit. Reading to the end checks the whole. */
static bool expand(ArchiveLog *log, ArchiveFile *archived, Error *error)
{
    uint8_t *piece = buffer_reserve(&log->piece, EXPANDED_PIECE);
    if (!file_open_scratch(&log->file, NULL, error))
        return false;
    size_t got = EXPANDED_PIECE;
    for (uint64_t size = 0; got == EXPANDED_PIECE && size <= log->identity.segment_size; size += got) {
        Error cut_short;
        if (!archive_read(archived, piece, EXPANDED_PIECE, &got, log->is_unfinished ? &cut_short : error))
            return log->is_unfinished;
        if (!file_write_at(&log->file, piece, got, size, error))
            return false;
    }
    return true;
}

static bool check_size(const ArchiveLog *log, const char *name, Error *error)
{
    uint64_t size;
    if (!file_size(&log->file, &size, error))
        return false;
    if (size == log->identity.segment_size || log->is_unfinished)
        return true;
    return error_set(error, ERROR_CORRUPT, DAMAGE_HINT, "log %s has %" PRIu64 " bytes, not %" PRIu32, name, size,
                     log->identity.segment_size);
}

static bool open_file(ArchiveLog *log, const char *path, const char *name, Error *error)
{
    ArchiveFile *archived;
    if (!archive_open(path, &archived, error))
        return false;
    const bool opened =
        archive_is_compressed(archived) ? expand(log, archived, error) : file_open(&log->file, path, O_RDONLY, error);
    archive_close(archived);
    return opened ? check_size(log, name, error) : error_prefix(error, "log %s", name);
}

static bool open_segment(ArchiveLog *log, SegmentId id, Error *error)
{
    const SegmentName name = segment_name(id.timeline, id.start, log->identity.segment_size);
    ShelvedFile found;
    file_close(&log->file);
    log->segment = (SegmentId){0}; /* so that a failure is met again, and is not taken for the end of the log */
    if (!shelf_find(log->shelf, name.text, &found, error))
        return false;
    log->is_unfinished = found.is_unfinished;
    if (found.exists && !open_file(log, found.path.text, name.text, error))
        return false;
    log->segment = id;
    return true;
}

static bool read_log(void *context, Scn position, uint8_t *bytes, size_t size, LogChunk *chunk, Error *error)
{
    ArchiveLog *log = context;
    const uint32_t segment_size = log->identity.segment_size;
    const SegmentId id = {history_file_timeline(log->history, position, segment_size),
                          segment_start(position, segment_size)};
    if ((id.timeline != log->segment.timeline || id.start != log->segment.start) && !open_segment(log, id, error))
        return false;
    *chunk = (LogChunk){.timeline = id.timeline, .live = log->is_unfinished};
    return !log->file.path || file_read_at(&log->file, bytes, size, position - id.start, &chunk->size, error);
}

LogSource archive_log_source(ArchiveLog *log)
{
    return (LogSource){.read = read_log, .context = log};
}

void archive_log_close(ArchiveLog *log)
{
    file_close(&log->file);
    buffer_free(&log->piece);
}
