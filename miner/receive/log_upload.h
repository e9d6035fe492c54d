/* A whole segment on its way in, from an archive. A fault does not end the connection: the rest of the segment is
 * dropped, and the fault is the answer to its end. */
#pragma once

#include "common/json/tree.h"
#include "common/wal/check.h"
#include "miner/receive/succession.h"
#include "miner/receive/workspace.h"

/* A zeroed LogUpload is idle. */
typedef struct {
    bool begun;
    File draft;
    SegmentCheck check;
    Error fault;
} LogUpload;

/* Drops any upload that was not ended. request is a FRAME_LOG_BEGIN's. */
void log_upload_begin(LogUpload *upload, const char *home, Workspace *workspace, uint64_t min_free,
                      Succession *succession, const json_t *request);
void log_upload_add(LogUpload *upload, const uint8_t *bytes, size_t size);
/* True once the segment is stored and synced. */
MUST_CHECK bool log_upload_end(LogUpload *upload, const char *home, Error *error);
/* Whether a server has started in this log, past what the home holds. A copy of the source parts from it there. */
bool log_upload_has_new_restart(const LogUpload *upload, const char *home);
/* Whether that start is known to have followed a shutdown, and not a crash or the restore of a base backup. */
bool log_upload_follows_clean_stop(const LogUpload *upload, const char *home);
void log_upload_drop(LogUpload *upload);

/* The segment that a request's "timeline" and "start" name. */
MUST_CHECK bool log_request_id(const json_t *request, uint32_t segment_size, SegmentId *id, Error *error);
