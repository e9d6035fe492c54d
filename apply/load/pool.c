#include "apply/load/pool.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

#define TICK_NS 100000000L
#define SECOND_NS 1000000000L

typedef struct {
    size_t job_count;
    PoolJob *job;
    void *context;
    atomic_size_t next;
    atomic_size_t done;
    atomic_bool failed;
    Error *error; /* written by whoever sets `failed` first */
} Pool;

static void *work(void *argument)
{
    Pool *pool = argument;
    Worker worker = {.abandoned = &pool->failed};
    for (size_t job; !pool->failed && (job = pool->next++) < pool->job_count; pool->done++) {
        Error error;
        if (!pool->job(pool->context, job, &worker, &error) && !atomic_exchange(&pool->failed, true))
            *pool->error = error;
    }
    PQfinish(worker.source);
    PQfinish(worker.target);
    return NULL;
}

static bool join_within_tick(pthread_t thread)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += TICK_NS;
    deadline.tv_sec += deadline.tv_nsec / SECOND_NS;
    deadline.tv_nsec %= SECOND_NS;
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

bool pool_run(size_t job_count, size_t worker_count, PoolJob *job, PoolProgress *progress, void *context, Error *error)
{
    Pool pool = {.job_count = job_count, .job = job, .context = context, .error = error};
    pthread_t threads[POOL_MAX_WORKERS];
    size_t started = 0;
    while (started < worker_count && started < job_count && started < POOL_MAX_WORKERS) {
        errno = pthread_create(&threads[started], NULL, work, &pool);
        if (errno != 0 && started == 0)
            return error_system(error, "could not start a thread");
        if (errno != 0)
            break;
        started++;
    }
    for (size_t index = 0; index < started; index++) {
        while (!join_within_tick(threads[index]))
            progress(context, pool.done);
    }
    return !pool.failed;
}
