#include "miner/receive/live_log.h"

#include "common/io/folder.h"
#include "miner/receive/admission.h"

#include <stdlib.h>
#include <unistd.h>

static Path path_of(const LiveLog *live, SegmentId id, LogState state)
{
    return log_store_path(live->home, id, live->cluster.segment_size, state);
}

/* After a failed sync the page cache may show bytes that the disk will never get, so they have to come again. */
static bool give_up_file(LiveLog *live)
{
    unlink(live->file.path);
    live_log_close(live);
    return false;
}

static bool finish_if_closed(LiveLog *live, Error *error)
{
    if (!live->check.closed)
        return true;
    if (!admission_store_segment(live->home, &live->file, &live->check, error))
        return give_up_file(live);
    live_log_close(live);
    return true;
}

static bool check_contents(LiveLog *live, SegmentId id, Error *error)
{
    live->check = segment_check_start(id, live->cluster.system_id, live->cluster.segment_size);
    return admission_check_file(&live->file, &live->check, error);
}

/* A power cut can leave anything in the part that was not synced. */
static bool open_partial(LiveLog *live, SegmentId id, Error *error)
{
    if (!file_open(&live->file, path_of(live, id, LOG_PARTIAL).text, O_RDWR | O_CREAT, error))
        return false;
    live->unsynced = true;
    Error fault = {0};
    if (check_contents(live, id, &fault))
        return finish_if_closed(live, error);
    if (fault.kind == ERROR_IO) {
        *error = fault;
        return false;
    }
    return file_truncate(&live->file, live->check.settled, error) && check_contents(live, id, error);
}

static bool put_away(LiveLog *live, Error *error)
{
    const bool synced = live_log_sync(live, error);
    live_log_close(live);
    return synced;
}

bool live_log_recover(LiveLog *live, Error *error)
{
    StoredLog *logs = NULL;
    size_t count = 0;
    bool done = log_store_cluster(live->home, &live->cluster, error) &&
                log_store_list(live->home, live->cluster.segment_size, &logs, &count, error);
    for (size_t i = 0; done && i < count; i++) {
        if (logs[i].state != LOG_PARTIAL)
            continue;
        if (path_exists(path_of(live, logs[i].id, LOG_WHOLE).text))
            done = file_remove(path_of(live, logs[i].id, LOG_PARTIAL).text, error);
        else
            done = open_partial(live, logs[i].id, error) && put_away(live, error);
    }
    free(logs);
    return done;
}

static bool refuse_hole(const LiveLog *live, SegmentId id, Error *error)
{
    return error_set(error, ERROR_TRANSIENT, NULL, "the stream has to start again, earlier in log \"%s\"",
                     segment_name(id.timeline, id.start, live->cluster.segment_size).text);
}

/* Leaves the file closed if the segment is whole already. */
static bool turn_to(LiveLog *live, uint32_t timeline, Scn scn, Error *error)
{
    const uint32_t size = live->check.segment_size;
    if (live->file.path && timeline == live->check.id.timeline && segment_start(scn, size) == live->check.id.start)
        return true;
    if (!put_away(live, error) || !log_store_cluster(live->home, &live->cluster, error))
        return false;
    if (live->cluster.system_id == 0 || timeline == 0 || scn > SCN_MAX - (Scn)2 * SEGMENT_SIZE_MAX)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot take a stream at %s", scn_text(scn).text);
    const SegmentId id = {timeline, segment_start(scn, live->cluster.segment_size)};
    if (path_exists(path_of(live, id, LOG_WHOLE).text))
        return true;
    if (scn != id.start && !path_exists(path_of(live, id, LOG_PARTIAL).text))
        return refuse_hole(live, id, error);
    return admission_check_room(live->home, live->min_free, error) && open_partial(live, id, error);
}

/* A server that crashed may have written other bytes in place of a record that it had not finished. */
static bool give_up_half_record(LiveLog *live, uint32_t written, Error *error)
{
    Error fault = {0};
    if (live->check.settled < written && !file_truncate(&live->file, live->check.settled, &fault))
        *error = fault;
    live_log_close(live);
    return false;
}

static bool check_repeat(LiveLog *live, uint32_t offset, const uint8_t *bytes, size_t size, Error *error)
{
    uint8_t *kept = memory_alloc(size);
    const bool read = file_read_exact(&live->file, kept, size, offset, error);
    size_t same = 0;
    while (read && same < size && kept[same] == bytes[same])
        same++;
    free(kept);
    if (!read || same == size)
        return read;
    if (offset + same < live->check.settled)
        return segment_refuse_other_contents(segment_check_name(&live->check).text, error);
    refuse_hole(live, live->check.id, error);
    return give_up_half_record(live, live->check.offset, error);
}

bool live_log_write(LiveLog *live, uint32_t timeline, Scn scn, const uint8_t *bytes, size_t size, Error *error)
{
    if (!turn_to(live, timeline, scn, error))
        return false;
    if (!live->file.path)
        return true;
    const uint32_t offset = (uint32_t)(scn - live->check.id.start);
    const uint32_t written = live->check.offset;
    if (offset > written)
        return refuse_hole(live, live->check.id, error);
    if (size > live->check.segment_size - offset)
        return error_set(error, ERROR_CORRUPT, NULL, "a piece of the stream runs past the end of its log");
    const size_t repeated = written - offset < size ? written - offset : size;
    if (repeated > 0 && !check_repeat(live, offset, bytes, repeated, error))
        return false;
    if (!segment_check_feed(&live->check, bytes + repeated, size - repeated, error))
        return give_up_half_record(live, written, error);
    live->unsynced = true;
    return file_write_at(&live->file, bytes + repeated, live->check.offset - written, written, error) &&
           finish_if_closed(live, error);
}

bool live_log_sync(LiveLog *live, Error *error)
{
    if (live->file.path && !path_exists(live->file.path))
        live_log_close(live);
    if (!live->file.path || !live->unsynced)
        return true;
    live->unsynced = false;
    return (file_sync(&live->file, error) || give_up_file(live)) &&
           folder_sync(log_store_folder(live->home).text, error);
}

void live_log_close(LiveLog *live)
{
    file_close(&live->file);
}
