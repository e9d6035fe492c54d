/* What the capture worker says of itself: its report (common/home/report.h), and a log line when a wait begins or ends.
 * Beside the common members the report has "memory_bytes", "spilled_bytes" and
 *
 *   "tables"   [{"schema", "table", "database", "changes"}]: the busiest, since capture was last opened */
#pragma once

#include "common/home/report.h"
#include "miner/capture/capture.h"

typedef struct {
    uint64_t transactions;
    uint64_t changes;
} MinedCounts;

/* Zero it, but for home. */
typedef struct {
    const char *home;
    ReportTimer timer;
    MinedCounts earlier; /* by Captures that have been closed */
    Scn reported_scn;
    bool behind;
    bool resting;
    bool resting_paused;
    int64_t waiting_since_ms;
    bool wait_reported;
} Reporter;

/* After each step. closing says that it is this Capture's last. */
void reporter_update(Reporter *reporter, const Capture *capture, const Step *step, bool closing);
/* While there is no build, or capture is paused. */
void reporter_rest(Reporter *reporter, bool paused);
/* Whether an update was held back, since reports are rationed. */
bool reporter_is_behind(const Reporter *reporter);
