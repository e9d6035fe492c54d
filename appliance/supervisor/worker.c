#include "appliance/supervisor/worker.h"

#include "appliance/supervisor/failure.h"
#include "common/base/log.h"
#include "common/home/report.h"

#include <signal.h>

enum {
    /* Killing a worker loses nothing, so a stop is never held up for long. */
    STOP_GRACE_MS = 4000,
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 5000,
    /* For errors that wait on an operator. */
    FIRST_SLOW_RETRY_MS = 1000,
    LONGEST_SLOW_RETRY_MS = 15000,
    /* A worker has recovered once it has reported, and lived this long. */
    RECOVERY_MS = 1500,
    RECOVERY_CHECK_MS = 250,
    REPEAT_LOG_MS = 10 * 60 * 1000,
    ATTEMPTS_UNDER_ONCE = 3,
};

void worker_init(Worker *worker, const char *home, const Section *section)
{
    *worker = (Worker){
        .home = home,
        .name = worker_name(section, '.'),
        .title = worker_name(section, ' '),
        .role = service_of(section)->role,
    };
    json_t *earlier = failure_load(home, worker->name.text);
    worker->failing = earlier != NULL;
    worker->failing_since = tree_time(earlier, "since");
    json_decref(earlier);
}

static int64_t back_off_ms(const Worker *worker)
{
    const bool quick = error_is_retryable(&worker->error);
    const int64_t longest = quick ? LONGEST_RETRY_MS : LONGEST_SLOW_RETRY_MS;
    int64_t wait = quick ? FIRST_RETRY_MS : FIRST_SLOW_RETRY_MS;
    for (uint32_t failure = 1; failure < worker->failures && wait < longest; failure++)
        wait *= 2;
    return wait < longest ? wait : longest;
}

static void log_failure(Worker *worker, const Error *error)
{
    const bool repeated = worker->failures > 0 && strcmp(worker->error.message, error->message) == 0;
    if (repeated && clock_ms() - worker->logged_ms < REPEAT_LOG_MS)
        return;
    worker->logged_ms = clock_ms();
    log_set_name(worker->title.text);
    log_error(error);
    log_set_name("placer");
}

void worker_fail(Worker *worker, const Error *error, bool once)
{
    log_failure(worker, error);
    if (!worker->failing)
        worker->failing_since = clock_now();
    worker->failing = true;
    worker->failures++;
    worker->error = *error;
    worker->start_at_ms = clock_ms() + back_off_ms(worker);
    worker->finished = once && (error->kind != ERROR_TRANSIENT || worker->failures >= ATTEMPTS_UNDER_ONCE);
    failure_publish(worker->home, worker->name.text, error, worker->failing_since);
}

static void recover(Worker *worker)
{
    if (!worker->failing)
        return;
    log_info("%s has recovered", worker->title.text);
    worker->failing = false;
    worker->failures = 0;
    failure_clear(worker->home, worker->name.text);
}

void worker_keep_going(Worker *worker, const ServiceContext *context, const ParentHandles *parent)
{
    if (worker_is_alive(worker) || worker->finished || clock_ms() < worker->start_at_ms)
        return;
    worker->started = clock_now();
    worker->started_ms = clock_ms();
    worker->start_at_ms = 0;
    worker->draining = false;
    Error error;
    if (!process_start(&worker->process, context, parent, &error))
        worker_fail(worker, &error, context->once);
}

void worker_stop(Worker *worker)
{
    worker->start_at_ms = 0;
    if (!worker_is_alive(worker) || worker->kill_at_ms)
        return;
    worker->kill_at_ms = clock_ms() + STOP_GRACE_MS;
    kill(worker->process.id, SIGTERM);
}

void worker_drain(Worker *worker)
{
    if (worker_is_alive(worker) && !worker->draining)
        kill(worker->process.id, SIGUSR1);
    worker->draining = true;
}

void worker_refresh(Worker *worker)
{
    worker->finished = false;
    worker->start_at_ms = 0;
}

static bool has_recovered(const Worker *worker)
{
    if (clock_ms() - worker->started_ms < RECOVERY_MS)
        return false;
    json_t *report = report_load(worker->home, worker->name.text);
    const bool reported = tree_time(report, "updated") >= worker->started;
    json_decref(report);
    return reported || worker->role == SERVICE_HELPER;
}

void worker_tend(Worker *worker, bool once)
{
    if (!worker_is_alive(worker))
        return;
    Error error;
    const Outcome outcome = process_reap(&worker->process, &error);
    if (outcome == OUTCOME_RUNNING) {
        if (worker->kill_at_ms && clock_ms() >= worker->kill_at_ms) {
            kill(worker->process.id, SIGKILL);
            worker->kill_at_ms = NO_DEADLINE;
        } else if (worker->failing && has_recovered(worker)) {
            recover(worker);
        }
        return;
    }
    /* A stop can interrupt a call and so cause an error, which says nothing of the worker's health. */
    const bool asked_to_stop = worker->kill_at_ms != 0;
    worker->kill_at_ms = 0;
    if (outcome == OUTCOME_FAILED && !asked_to_stop) {
        worker_fail(worker, &error, once);
    } else if (outcome == OUTCOME_FINISHED && !asked_to_stop) {
        worker->finished = true;
        recover(worker);
    }
}

int64_t worker_deadline(const Worker *worker)
{
    if (!worker_is_alive(worker))
        return worker->start_at_ms && !worker->finished ? worker->start_at_ms : NO_DEADLINE;
    if (worker->kill_at_ms)
        return worker->kill_at_ms;
    return worker->failing ? clock_ms() + RECOVERY_CHECK_MS : NO_DEADLINE;
}
