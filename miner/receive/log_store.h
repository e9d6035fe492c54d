/* A home's logs/ folder. Receivers write it; anyone may read it.
 *
 *   NAME           a whole segment: full size, checked and synced before it got its name, and never changed. It may be
 *                  mapped. What follows a switch record is zeros
 *   NAME.partial   the segment being streamed. Its size is what has arrived, synced or not. Read it with pread(), as a
 *                  half record at its end can be cut off and come again. What fails to parse in it means "wait". It is
 *                  renamed or removed once NAME exists; an abandoned timeline's last one stays
 *   NAME.damaged   set aside by log_store_reject(); removed once NAME has come again
 *   TIMELINE.history   read these with common/wal/history.h
 *
 * Every arrival raises an event for a Watch on the folder. Logs may arrive in any order, also before their history. */
#pragma once

#include "common/io/file.h"
#include "common/wal/segment.h"

typedef enum {
    LOG_ABSENT,
    LOG_WHOLE,
    LOG_PARTIAL,
    LOG_DAMAGED,
} LogState;

typedef struct {
    SegmentId id;
    LogState state;
    uint64_t size;
    int64_t modified; /* a Timestamp */
} StoredLog;

/* Whose logs these are. Both are 0 before the first build. */
typedef struct {
    uint64_t system_id;
    uint32_t segment_size;
} Cluster;

MUST_CHECK bool log_store_cluster(const char *home, Cluster *cluster, Error *error);
Path log_store_folder(const char *home);
Path log_store_path(const char *home, SegmentId id, uint32_t segment_size, LogState state);

/* Opens the whole segment, else the partial one. With neither, *state is LOG_ABSENT and file stays closed. */
MUST_CHECK bool log_store_open(const char *home, SegmentId id, uint32_t segment_size, File *file, LogState *state,
                               Error *error);
/* Every segment file, by start and then timeline. The caller frees *logs. */
MUST_CHECK bool log_store_list(const char *home, uint32_t segment_size, StoredLog **logs, size_t *count, Error *error);
/* The end of the newest timeline's last log, whatever gaps lie before it; 0 and 0 if there is none. */
MUST_CHECK bool log_store_end(const char *home, uint32_t segment_size, uint32_t *timeline, Scn *end, Error *error);

/* Sets a segment aside, so that the shipper is asked for it again. A receiver has checked every record that lies
 * within one segment; for a bad record that spans several, reject them all. */
MUST_CHECK bool log_store_reject(const char *home, SegmentId id, uint32_t segment_size, Error *error);
/* Removes every segment that is not of this cluster and, if there was one, the histories. For a home that changes its
 * cluster: call it after source.json has changed, from when on receivers refuse the old cluster's logs. */
MUST_CHECK bool log_store_drop_strangers(const char *home, uint64_t system_id, Error *error);
