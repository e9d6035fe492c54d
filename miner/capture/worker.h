/* The [capture] worker: keeps a Capture going, checkpoints it, reports on it, and gives way to commands. */
#pragma once

#include "miner/capture/capture.h"

typedef struct {
    CaptureOptions capture;
    int64_t restart_interval_ms; /* between restart points */
    uint64_t reserve;            /* mining waits while the disk has less than this free */
    bool once;
} WorkerOptions;

/* Returns true after a stop request, or with once at the end of what has arrived. With once, a wait is an error. */
MUST_CHECK bool capture_work(const WorkerOptions *options, Error *error);
