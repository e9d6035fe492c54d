/* A PostgreSQL 15 log in memory, with segments of four pages. */
#pragma once

#include "common/base/buffer.h"
#include "miner/wal/reader.h"

enum {
    SAMPLE_SEGMENT_SIZE = 4 * WAL_PAGE_SIZE,
    SAMPLE_START = SAMPLE_SEGMENT_SIZE,
};

/* A zeroed SampleLog is empty. Its first byte is at SAMPLE_START. */
typedef struct {
    Buffer bytes;
    Scn previous;
    size_t hidden; /* bytes at the end that have not arrived */
    bool is_finished;
} SampleLog;

extern const LogIdentity SAMPLE_IDENTITY;

/* body is all that follows the record's header. Returns the record's SCN. */
Scn sample_log_add(SampleLog *log, uint8_t manager, uint8_t info, uint32_t xid, const void *body, size_t size);
/* A record with only main data. */
Scn sample_log_add_data(SampleLog *log, uint8_t manager, uint8_t info, uint32_t xid, const void *data, size_t size);
/* At its start. The caller frees it. */
WalReader *sample_log_reader(SampleLog *log);
