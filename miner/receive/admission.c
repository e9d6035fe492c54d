#include "miner/receive/admission.h"

#include "common/base/crc32c.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/wal/history.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CHUNK_SIZE = 256 * 1024 /* divides every segment size */
};

bool admission_check_room(const char *home, uint64_t min_free, Error *error)
{
    uint64_t room = 0;
    if (!folder_free_space(log_store_folder(home).text, &room, error))
        return false;
    if (room >= min_free)
        return true;
    error_set(error, ERROR_TRANSIENT,
              "Free space there: `placer retention show` says what holds it. The logs wait in the archive.",
              "the receiving home's disk is low: it has %s free, and min_free is %s", size_text(room).text,
              size_text(min_free).text);
    error->system_code = ENOSPC;
    return false;
}

bool admission_check_cluster(const char *home, const char *log, uint64_t system_id, Error *error)
{
    Cluster cluster;
    return log_store_cluster(home, &cluster, error) &&
           (cluster.system_id == 0 || cluster.system_id == system_id ||
            segment_refuse_stranger(log, system_id, cluster.system_id, error));
}

bool admission_check_file(const File *file, SegmentCheck *check, Error *error)
{
    uint8_t *chunk = memory_alloc(CHUNK_SIZE);
    bool done = true;
    for (size_t got = CHUNK_SIZE; done && got == CHUNK_SIZE && !check->closed;)
        done = file_read_at(file, chunk, CHUNK_SIZE, check->offset, &got, error) &&
               segment_check_feed(check, chunk, got, error);
    free(chunk);
    return done;
}

static bool expect_same_start(const File *kept, const File *offered, uint32_t size, const char *log, Error *error)
{
    uint8_t *chunks = memory_alloc((size_t)2 * CHUNK_SIZE);
    bool same = true;
    for (uint32_t offset = 0; same && offset < size; offset += CHUNK_SIZE) {
        const size_t part = size - offset < CHUNK_SIZE ? size - offset : CHUNK_SIZE;
        same = file_read_exact(kept, chunks, part, offset, error) &&
               file_read_exact(offered, chunks + CHUNK_SIZE, part, offset, error) &&
               (memcmp(chunks, chunks + CHUNK_SIZE, part) == 0 || segment_refuse_other_contents(log, error));
    }
    free(chunks);
    return same;
}

/* Of a partial copy only its whole, good records count. */
static bool agree_with_kept(const File *kept, LogState state, const File *offered, const SegmentCheck *check,
                            Error *error)
{
    if (state == LOG_ABSENT || strcmp(kept->path, offered->path) == 0)
        return true;
    SegmentCheck partial = segment_check_start(check->id, check->system_id, check->segment_size);
    Error fault = {0};
    if (state == LOG_PARTIAL && !admission_check_file(kept, &partial, &fault) && fault.kind == ERROR_IO) {
        *error = fault;
        return false;
    }
    return expect_same_start(kept, offered, state == LOG_WHOLE ? check->segment_size : partial.settled,
                             segment_check_name(check).text, error);
}

static bool take_name(const char *home, const File *file, const SegmentCheck *check, Error *error)
{
    const uint32_t size = check->segment_size;
    File kept = {0};
    LogState state = LOG_ABSENT;
    const bool agrees = admission_check_cluster(home, segment_check_name(check).text, check->system_id, error) &&
                        log_store_open(home, check->id, size, &kept, &state, error) &&
                        agree_with_kept(&kept, state, file, check, error);
    file_close(&kept);
    if (!agrees)
        return false;
    /* A receiver that was killed after its rename has not synced the folder. */
    const bool named = state == LOG_WHOLE
                           ? folder_sync(log_store_folder(home).text, error)
                           : file_rename(file->path, log_store_path(home, check->id, size, LOG_WHOLE).text, error);
    return named && file_remove(log_store_path(home, check->id, size, LOG_PARTIAL).text, error) &&
           file_remove(log_store_path(home, check->id, size, LOG_DAMAGED).text, error);
}

bool admission_store_segment(const char *home, const File *file, const SegmentCheck *check, Error *error)
{
    File lock = {0};
    const bool stored = file_truncate(file, check->offset, error) && file_truncate(file, check->segment_size, error) &&
                        file_sync(file, error) && home_lock(home, "logs", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                        take_name(home, file, check, error);
    file_close(&lock);
    return stored;
}

/* Comments and blank lines may differ. */
static bool same_ancestry(const History *left, const History *right)
{
    bool same = left->count == right->count;
    for (size_t i = 0; same && i < left->count; i++)
        same = left->spans[i].timeline == right->spans[i].timeline && left->spans[i].end == right->spans[i].end;
    return same;
}

bool admission_store_history(const char *home, uint32_t timeline, const void *text, size_t size, Error *error)
{
    const Path folder = log_store_folder(home);
    const SegmentName name = history_name(timeline);
    const Path path = path_format("%s/%s", folder.text, name.text);
    History offered = {0};
    History kept = {0};
    File lock = {0};
    Buffer checked = {0};
    buffer_add(&checked, text, size);
    history_add_checksum(&checked);
    bool stored = history_parse(timeline, text, size, &offered, error) &&
                  home_lock(home, "logs", HOME_SHORT_LOCK_WAIT_MS, &lock, error);
    if (stored && path_exists(path.text))
        stored = history_load(folder.text, timeline, &kept, error) &&
                 (same_ancestry(&kept, &offered) || segment_refuse_other_contents(name.text, error));
    else if (stored)
        stored = file_replace(path.text, checked.data, checked.size, true, error);
    buffer_free(&checked);
    file_close(&lock);
    history_free(&offered);
    history_free(&kept);
    return stored;
}

static bool measure_without_zeros(const File *file, uint8_t *chunk, uint32_t *size, Error *error)
{
    uint64_t end = 0;
    if (!file_size(file, &end, error))
        return false;
    for (size_t used = 0; used == 0 && end >= CHUNK_SIZE; end += used) {
        end -= CHUNK_SIZE;
        if (!file_read_exact(file, chunk, CHUNK_SIZE, end, error))
            return false;
        if (chunk[0] == 0 && memcmp(chunk, chunk + 1, CHUNK_SIZE - 1) == 0)
            continue;
        for (used = CHUNK_SIZE; chunk[used - 1] == 0;)
            used--;
    }
    *size = (uint32_t)end;
    return true;
}

bool admission_digest(const char *path, uint32_t *size, uint32_t *crc, Error *error)
{
    uint8_t *chunk = memory_alloc(CHUNK_SIZE);
    File file = {0};
    bool done = file_open(&file, path, O_RDONLY, error) && measure_without_zeros(&file, chunk, size, error);
    *crc = 0;
    for (uint32_t offset = 0; done && offset < *size; offset += CHUNK_SIZE) {
        const size_t part = *size - offset < CHUNK_SIZE ? *size - offset : CHUNK_SIZE;
        done = file_read_exact(&file, chunk, part, offset, error);
        *crc = done ? crc32c(*crc, chunk, part) : 0;
    }
    file_close(&file);
    free(chunk);
    return done;
}
