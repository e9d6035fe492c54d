#include "apply/postgres/waits/watch.h"

#include "apply/postgres/waits/cause.h"
#include "apply/postgres/waits/inquiry.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/thread.h"
#include "common/home/home.h"
#include "common/home/report.h"
#include "common/pg/calls.h"

#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

enum {
    LOOK_INTERVAL_MS = 500,
    PATIENCE_MS = 2000,        /* a shorter wait is ordinary work */
    SILENCE_MS = 4000,         /* without an answer to the inquiry */
    LONG_STATEMENT_MS = 60000, /* a shorter one is not worth a line of the log */
};

struct WaitWatch {
    const ApplySettings *settings;
    pthread_t thread;
    sem_t finished;
    Inquiry *inquiry; /* during a wait */
    char *logged;     /* what the log last said of it */
    int64_t waited_ms;
};

static Path report_name(const char *name)
{
    return path_format("wait.%s", name);
}

static bool is_at_work(const json_t *wait)
{
    return text_equal(tree_text(wait, "kind"), "statement");
}

static void end_wait(WaitWatch *watch)
{
    if (watch->logged)
        log_info("the wait has ended, after %s", duration_text(watch->waited_ms).text);
    report_remove(watch->settings->home, report_name(watch->settings->name).text);
    inquiry_abandon(watch->inquiry);
    free(watch->logged);
    watch->inquiry = NULL;
    watch->logged = NULL;
}

/* Takes the cause. */
static void tell(WaitWatch *watch, json_t *cause, int64_t waited_ms)
{
    Error words;
    cause_describe(cause, &words);
    if (!text_equal(watch->logged, words.message) && (!is_at_work(cause) || waited_ms >= LONG_STATEMENT_MS)) {
        log_warning("%s. %s", words.message, words.hint);
        free(watch->logged);
        watch->logged = string_copy(words.message);
    }
    watch->waited_ms = waited_ms;
    tree_set_int(cause, "seconds", waited_ms / 1000);
    json_t *report = json_object();
    tree_set(report, "wait", cause);
    tree_set_error(report, "problem", &words);
    report_publish(watch->settings->home, report_name(watch->settings->name).text, report);
}

/* An answer counts only if it was asked for during this very call: between two calls the process is idle. */
static void explain(WaitWatch *watch, const PgCall *call)
{
    int64_t asked_ms;
    inquiry_turn_to(watch->inquiry, call->process);
    json_t *cause = inquiry_answer(watch->inquiry, &asked_ms);
    const int64_t age_ms = clock_ms() - asked_ms;
    if (age_ms >= SILENCE_MS)
        tell(watch, cause_of_silence(call->process), call->waited_ms);
    else if (tree_int(cause, "pid") == call->process && age_ms < call->waited_ms)
        tell(watch, json_incref(cause), call->waited_ms);
    json_decref(cause);
}

static void look(WaitWatch *watch)
{
    PgCall call;
    if (!pg_call_longest(&call) || call.waited_ms < PATIENCE_MS) {
        if (watch->inquiry)
            end_wait(watch);
    } else if (watch->inquiry) {
        explain(watch, &call);
    } else {
        const ApplySettings *settings = watch->settings;
        watch->inquiry =
            inquiry_start(settings->target, path_format("placer watch %s", settings->id.text).text, call.process);
    }
}

static bool finishes_before_next_look(WaitWatch *watch)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    const int64_t nanoseconds = until.tv_nsec + (int64_t)LOOK_INTERVAL_MS * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return sem_clockwait(&watch->finished, CLOCK_MONOTONIC, &until) == 0;
}

static void *keep_watch(void *context)
{
    WaitWatch *watch = context;
    while (!finishes_before_next_look(watch))
        look(watch);
    end_wait(watch);
    return NULL;
}

bool wait_watch_start(const ApplySettings *settings, WaitWatch **watch, Error *error)
{
    report_remove(settings->home, report_name(settings->name).text); /* a killed worker's */
    *watch = memory_zeroed(1, sizeof **watch);
    (*watch)->settings = settings;
    sem_init(&(*watch)->finished, false, 0);
    if (thread_start(&(*watch)->thread, keep_watch, *watch, error))
        return true;
    sem_destroy(&(*watch)->finished);
    free(*watch);
    *watch = NULL;
    return false;
}

void wait_watch_end(WaitWatch *watch)
{
    if (!watch)
        return;
    sem_post(&watch->finished);
    pthread_join(watch->thread, NULL);
    sem_destroy(&watch->finished);
    free(watch);
}

void wait_describe(const char *home, const char *name, json_t *status)
{
    json_t *report = report_load(home, report_name(name).text);
    json_t *wait = json_object_get(report, "wait");
    const bool waits = wait && home_is_locked(home, path_format("apply.%s", name).text);
    tree_set(status, "wait", waits ? json_incref(wait) : json_null());
    if (waits && !is_at_work(wait)) {
        tree_set_text(status, "state", "waiting");
        tree_set(status, "problem", json_incref(json_object_get(report, "problem")));
    }
    json_decref(report);
}
