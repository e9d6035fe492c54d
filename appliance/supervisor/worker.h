/* A section's worker through its runs: starting, stopping, back-off, and the record of its failure. */
#pragma once

#include "appliance/supervisor/process.h"
#include "common/base/clock.h"

typedef struct {
    const char *home;
    WorkerName name;  /* "apply.main" */
    WorkerName title; /* "apply main" */
    ServiceRole role;
    WorkerProcess process;
    Timestamp started;
    int64_t started_ms;
    int64_t kill_at_ms; /* not 0 once it has been asked to stop */
    int64_t start_at_ms;
    bool finished; /* it has nothing left to do, or has been given up */
    bool draining;
    bool failing; /* its failure is on record */
    uint32_t failures;
    Timestamp failing_since;
    int64_t logged_ms;
    Error error;
} Worker;

#define NO_DEADLINE INT64_MAX

void worker_init(Worker *worker, const char *home, const Section *section);

static inline bool worker_is_alive(const Worker *worker)
{
    return worker->process.id != 0;
}

/* Starts it, unless it is alive, finished or backing off. */
void worker_keep_going(Worker *worker, const ServiceContext *context, const ParentHandles *parent);
void worker_stop(Worker *worker);
/* No more input is coming. */
void worker_drain(Worker *worker);
/* Something changed that may give it work or mend its failure, so it may start at once. */
void worker_refresh(Worker *worker);
/* Records a failure that the supervisor found itself. */
void worker_fail(Worker *worker, const Error *error, bool once);
/* Notices its end or its recovery, and kills it if it is slow to stop. */
void worker_tend(Worker *worker, bool once);
/* When it next needs attention, by clock_ms(). */
int64_t worker_deadline(const Worker *worker);
