/* One run of a section's worker, in a child process that cannot outlive the supervisor. */
#pragma once

#include "appliance/service.h"
#include "common/io/file.h"
#include "common/io/watch.h"

#include <sys/types.h>

/* What a child must let go of. */
typedef struct {
    File *lock;
    Watch *watch;
} ParentHandles;

/* A zeroed WorkerProcess is not running. */
typedef struct {
    pid_t id;
    int verdict; /* a pipe that carries the child's Error */
} WorkerProcess;

typedef enum {
    OUTCOME_RUNNING,
    OUTCOME_FINISHED, /* it had nothing left to do */
    OUTCOME_STOPPED,  /* on request */
    OUTCOME_FAILED,
} Outcome;

MUST_CHECK bool process_start(WorkerProcess *process, const ServiceContext *context, const ParentHandles *parent,
                              Error *error);
/* Does not wait. Sets *error for OUTCOME_FAILED. */
Outcome process_reap(WorkerProcess *process, Error *error);
