#include "miner/receive/log_upload.h"

#include "miner/receive/admission.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    COPY_CHUNK_SIZE = 256 * 1024,
    WRITE_BACK_SIZE = 2 << 20,
};

bool log_request_id(const json_t *request, uint32_t segment_size, SegmentId *id, Error *error)
{
    const int64_t timeline = tree_int(request, "timeline");
    *id = (SegmentId){(uint32_t)timeline, tree_scn(request, "start")};
    return (timeline > 0 && timeline <= UINT32_MAX && segment_size_is_valid(segment_size) &&
            id->start % segment_size == 0 && id->start < SCN_MAX - segment_size) ||
           error_set(error, ERROR_CORRUPT, NULL, "the request names no possible log");
}

static bool append(LogUpload *upload, const uint8_t *bytes, size_t size, Error *error)
{
    const uint32_t before = upload->check.offset;
    if (!segment_check_feed(&upload->check, bytes, size, error) ||
        !file_write_at(&upload->draft, bytes, upload->check.offset - before, before, error))
        return false;
    if (before / WRITE_BACK_SIZE != upload->check.offset / WRITE_BACK_SIZE)
        file_start_writing(&upload->draft);
    return true;
}

/* The sender leaves out what it has streamed already. */
static bool copy_streamed(LogUpload *upload, const char *home, int64_t size, Error *error)
{
    const SegmentCheck *check = &upload->check;
    uint8_t *chunk = memory_alloc(COPY_CHUNK_SIZE);
    File partial = {0};
    bool done =
        file_open(&partial, log_store_path(home, check->id, check->segment_size, LOG_PARTIAL).text, O_RDONLY, error);
    while (done && check->offset < size && !check->closed) {
        const size_t part = size - check->offset < COPY_CHUNK_SIZE ? (size_t)(size - check->offset) : COPY_CHUNK_SIZE;
        done = file_read_exact(&partial, chunk, part, check->offset, error) && append(upload, chunk, part, error);
    }
    file_close(&partial);
    free(chunk);
    return done;
}

static bool open_draft(LogUpload *upload, const char *home, Workspace *workspace, const json_t *request, Error *error)
{
    Cluster cluster;
    SegmentId id;
    if (!log_store_cluster(home, &cluster, error))
        return false;
    const Cluster offered = {tree_u64(request, "system_id"), (uint32_t)tree_int(request, "segment_size")};
    if (!log_request_id(request, offered.segment_size, &id, error))
        return false;
    const SegmentName name = segment_name(id.timeline, id.start, offered.segment_size);
    if (cluster.system_id == 0)
        cluster = offered;
    if (cluster.system_id != offered.system_id || cluster.segment_size != offered.segment_size)
        return segment_refuse_stranger(name.text, offered.system_id, cluster.system_id, error);
    upload->check = segment_check_start(id, cluster.system_id, cluster.segment_size);
    const int64_t streamed = tree_int(request, "streamed");
    return workspace_open(workspace, home, error) &&
           file_open(&upload->draft, path_format("%s/segment", workspace->folder.text).text, O_RDWR | O_CREAT | O_TRUNC,
                     error) &&
           (streamed <= 0 || copy_streamed(upload, home, streamed, error));
}

void log_upload_begin(LogUpload *upload, const char *home, Workspace *workspace, uint64_t min_free,
                      Succession *succession, const json_t *request)
{
    log_upload_drop(upload);
    upload->begun = true;
    Error error = {0};
    if (!admission_check_room(home, min_free, &error) || !open_draft(upload, home, workspace, request, &error) ||
        !succession_check_log(succession, upload->check.id.timeline, &error))
        upload->fault = error;
}

void log_upload_add(LogUpload *upload, const uint8_t *bytes, size_t size)
{
    Error error = {0};
    if (upload->fault.kind == 0 && !append(upload, bytes, size, &error))
        upload->fault = error;
}

bool log_upload_has_new_restart(const LogUpload *upload, const char *home)
{
    const SegmentCheck *check = &upload->check;
    if (upload->fault.kind != 0 || !check->closed || check->restart == 0 ||
        path_exists(log_store_path(home, check->id, check->segment_size, LOG_WHOLE).text))
        return false;
    /* What was streamed beyond it will be compared. */
    struct stat streamed;
    return stat(log_store_path(home, check->id, check->segment_size, LOG_PARTIAL).text, &streamed) != 0 ||
           streamed.st_size <= (off_t)check->restart + CHECK_RECORD_HEADER_SIZE;
}

/* A server that archives closes its log before it stops. So does the end of a backup, from which a copy starts. */
bool log_upload_follows_clean_stop(const LogUpload *upload, const char *home)
{
    const SegmentCheck *check = &upload->check;
    const SegmentId id = {check->id.timeline, check->id.start - check->segment_size};
    SegmentCheck before = segment_check_start(id, check->system_id, check->segment_size);
    uint8_t *chunk = memory_alloc(COPY_CHUNK_SIZE);
    File file = {0};
    Error ignored = {0};
    bool known = !check->restarts_midway &&
                 file_open(&file, log_store_path(home, id, check->segment_size, LOG_WHOLE).text, O_RDONLY, &ignored);
    while (known && !before.closed)
        known = file_read_exact(&file, chunk, COPY_CHUNK_SIZE, before.offset, &ignored) &&
                segment_check_feed(&before, chunk, COPY_CHUNK_SIZE, &ignored);
    file_close(&file);
    free(chunk);
    return known && !before.ends_backup;
}

bool log_upload_end(LogUpload *upload, const char *home, Error *error)
{
    const SegmentCheck *check = &upload->check;
    bool stored = false;
    if (upload->fault.kind != 0)
        *error = upload->fault;
    else if (!check->closed)
        segment_refuse_short(segment_check_name(check).text, check->offset, error);
    else
        stored = admission_store_segment(home, &upload->draft, check, error);
    log_upload_drop(upload);
    return stored;
}

void log_upload_drop(LogUpload *upload)
{
    file_close(&upload->draft);
    *upload = (LogUpload){0};
}
