#include "miner/capture/input/home_log.h"

#include "miner/receive/log_store.h"

#include <stdlib.h>

struct HomeLog {
    char *home;
    LogIdentity identity;
    History history;
    File file;
    SegmentId segment; /* of the open file */
    LogState state;
};

HomeLog *home_log_new(const char *home, LogIdentity identity)
{
    HomeLog *log = memory_zeroed(1, sizeof *log);
    log->home = string_copy(home);
    log->identity = identity;
    return log;
}

void home_log_free(HomeLog *log)
{
    if (!log)
        return;
    file_close(&log->file);
    history_free(&log->history);
    free(log->home);
    free(log);
}

bool home_log_follow(HomeLog *log, uint32_t timeline, Error *error)
{
    const Path folder = log_store_folder(log->home);
    History history;
    if ((timeline == 0 && !history_newest(folder.text, &timeline, error)) ||
        !history_load(folder.text, timeline, &history, error))
        return false;
    history_free(&log->history);
    log->history = history;
    return true;
}

const History *home_log_history(const HomeLog *log)
{
    return &log->history;
}

static bool open_segment(HomeLog *log, Scn position, Error *error)
{
    const uint32_t size = log->identity.segment_size;
    const SegmentId id = {history_file_timeline(&log->history, position, size), segment_start(position, size)};
    /* A partial file is opened each time, since the whole one may have replaced it. */
    if (log->state == LOG_WHOLE && log->segment.timeline == id.timeline && log->segment.start == id.start)
        return true;
    file_close(&log->file);
    log->segment = id;
    log->state = LOG_ABSENT;
    return log_store_open(log->home, id, size, &log->file, &log->state, error);
}

static bool read_log(void *context, Scn position, uint8_t *bytes, size_t size, LogChunk *chunk, Error *error)
{
    HomeLog *log = context;
    *chunk = (LogChunk){0};
    if (log->history.count == 0)
        return true;
    if (!open_segment(log, position, error))
        return false;
    chunk->timeline = log->segment.timeline;
    chunk->live = log->state == LOG_PARTIAL;
    if (log->state == LOG_ABSENT)
        return true;
    if (!file_read_at(&log->file, bytes, size, position - log->segment.start, &chunk->size, error))
        return false;
    if (log->state == LOG_WHOLE) {
        /* A whole segment that has been cut short must fail the reader's checks, and not pass for the log's end. */
        memset(bytes + chunk->size, 0, size - chunk->size);
        chunk->size = size;
    }
    return true;
}

LogSource home_log_source(HomeLog *log)
{
    return (LogSource){.read = read_log, .context = log};
}
