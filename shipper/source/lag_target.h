/* archive_lag_target: closes a log that has held a commit for that long. Unlike archive_timeout, it leaves alone one
 * that holds only the server's own housekeeping. */
#pragma once

#include "shipper/source/server.h"

/* A zeroed LagTarget has seen nothing yet. */
typedef struct {
    uint64_t snapshot_hash;
    int64_t seen_at;
    Scn segment;
    int64_t holding_since; /* 0 if the current log holds no commit */
} LagTarget;

/* Takes a primary's state as just probed. True if the log should be closed now, so as not to be late after the next
 * pause of pause_ms. */
bool lag_target_is_due(LagTarget *target, const ServerState *state, uint32_t segment_size, int64_t target_ms,
                       int64_t pause_ms);
/* Call once it has been closed. */
void lag_target_reset(LagTarget *target);
