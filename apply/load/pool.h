/* Threads that work off a list of jobs, each with its own connections. */
#pragma once

#include "common/pg/connection.h"

#include <stdatomic.h>
#include <stddef.h>

enum {
    POOL_MAX_WORKERS = 64
};

typedef struct {
    PGconn *source; /* NULL until a job opens them; closed when the pool ends */
    PGconn *target;
    const atomic_bool *abandoned; /* another job has failed, so a long one may give up */
} Worker;

typedef bool PoolJob(void *context, size_t job, Worker *worker, Error *error);
/* Called on the caller's thread, about ten times a second. */
typedef void PoolProgress(void *context, size_t jobs_done);

/* Starts the jobs in order. The first failure is the one returned, and starts no more. */
MUST_CHECK bool pool_run(size_t job_count, size_t worker_count, PoolJob *job, PoolProgress *progress, void *context,
                         Error *error);
