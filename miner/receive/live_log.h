/* The segment that is being streamed into its .partial file. Only the leading receiver has one. Bytes are checked
 * before they are written and shown to capture before they are synced: mining is deterministic, so what a power cut
 * takes simply comes again. */
#pragma once

#include "common/wal/check.h"
#include "miner/receive/log_store.h"

/* Set the first two members; the rest start as zeros. */
typedef struct {
    const char *home;
    uint64_t min_free;
    Cluster cluster;
    File file;
    SegmentCheck check;
    bool unsynced;
} LiveLog;

/* Cuts every partial segment back to what is good in it. Call it on becoming the leader. */
MUST_CHECK bool live_log_recover(LiveLog *live, Error *error);
/* The bytes lie within one segment. They may repeat what is there, but leave no hole. */
MUST_CHECK bool live_log_write(LiveLog *live, uint32_t timeline, Scn scn, const uint8_t *bytes, size_t size,
                               Error *error);
/* Makes all that was written durable, and lets go of a file that capture has set aside meanwhile. */
MUST_CHECK bool live_log_sync(LiveLog *live, Error *error);
void live_log_close(LiveLog *live);
