#include "apply/postgres/waits/inquiry.h"

#include "apply/postgres/waits/cause.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    INTERVAL_MS = 1000
};

struct Inquiry {
    char *conninfo;
    char *application_name;
    _Atomic int32_t process;
    atomic_int holders; /* the thread and its starter */
    pthread_mutex_t mutex;
    json_t *cause;
    int64_t asked_ms;
};

void inquiry_abandon(Inquiry *inquiry)
{
    if (!inquiry || --inquiry->holders > 0)
        return;
    json_decref(inquiry->cause);
    pthread_mutex_destroy(&inquiry->mutex);
    free(inquiry->conninfo);
    free(inquiry->application_name);
    free(inquiry);
}

static bool ask(Inquiry *inquiry, PGconn **target, Error *error)
{
    if (!*target && !(pg_connect(inquiry->conninfo, "target", target, error) &&
                      pg_run(*target, "SELECT set_config('application_name', $1, false)",
                             PG_PARAMETERS(inquiry->application_name), error)))
        return false;
    const int64_t asked_ms = clock_ms();
    json_t *cause = cause_ask(*target, inquiry->process, error);
    if (!cause)
        return false;
    pthread_mutex_lock(&inquiry->mutex);
    json_decref(inquiry->cause);
    inquiry->cause = cause;
    inquiry->asked_ms = asked_ms;
    pthread_mutex_unlock(&inquiry->mutex);
    return true;
}

static void *inquire(void *context)
{
    Inquiry *inquiry = context;
    PGconn *target = NULL;
    for (Error ignored; inquiry->holders > 1; poll(NULL, 0, INTERVAL_MS)) {
        if (!ask(inquiry, &target, &ignored)) {
            PQfinish(target);
            target = NULL;
        }
    }
    PQfinish(target);
    inquiry_abandon(inquiry);
    return NULL;
}

Inquiry *inquiry_start(const char *conninfo, const char *application_name, int32_t process)
{
    Inquiry *inquiry = memory_zeroed(1, sizeof *inquiry);
    inquiry->conninfo = string_copy(conninfo);
    inquiry->application_name = string_copy(application_name);
    inquiry->process = process;
    inquiry->holders = 2;
    inquiry->asked_ms = clock_ms();
    pthread_mutex_init(&inquiry->mutex, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, inquire, inquiry) == 0) {
        pthread_detach(thread);
        return inquiry;
    }
    inquiry->holders = 1;
    inquiry_abandon(inquiry);
    return NULL;
}

void inquiry_turn_to(Inquiry *inquiry, int32_t process)
{
    inquiry->process = process;
}

json_t *inquiry_answer(Inquiry *inquiry, int64_t *asked_ms)
{
    pthread_mutex_lock(&inquiry->mutex);
    json_t *cause = json_deep_copy(inquiry->cause);
    *asked_ms = inquiry->asked_ms;
    pthread_mutex_unlock(&inquiry->mutex);
    return cause;
}
