/* The logs on a shelf as one run of bytes, along one history. */
#pragma once

#include "common/wal/segment.h"
#include "miner/past/shelf.h"
#include "miner/wal/source.h"

/* Zero it, and set the first three members. */
typedef struct {
    Shelf *shelf;
    const History *history;
    LogIdentity identity;

    SegmentId segment; /* the open one */
    bool is_unfinished;
    File file;
    Buffer piece; /* of a compressed one, on its way to a scratch file */
} ArchiveLog;

LogSource archive_log_source(ArchiveLog *log);
void archive_log_close(ArchiveLog *log);
