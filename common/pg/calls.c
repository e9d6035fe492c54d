#include "common/pg/calls.h"

#include "common/base/buffer.h"
#include "common/base/clock.h"

#include <libpq-events.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct Watched {
    struct Watched *next;
    int32_t process;
    atomic_uint steps; /* odd during a call */
    unsigned seen_steps;
    int64_t seen_ms;
} Watched;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Watched *all_watched;

static void forget(Watched *watched)
{
    pthread_mutex_lock(&mutex);
    Watched **link = &all_watched;
    while (*link != watched)
        link = &(*link)->next;
    *link = watched->next;
    pthread_mutex_unlock(&mutex);
    free(watched);
}

static int on_event(PGEventId event, void *details, void *watched)
{
    (void)details;
    if (event == PGEVT_CONNDESTROY)
        forget(watched);
    return true;
}

bool pg_calls_watch(PGconn *connection, Error *error)
{
    /* PQbackendPID() is not the server's behind a pooler. */
    PGresult *result = pg_query(connection, "SELECT pg_catalog.pg_backend_pid()", PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    Watched *watched = memory_zeroed(1, sizeof *watched);
    watched->process = (int32_t)pg_int(result, 0, 0);
    PQclear(result);
    if (!PQregisterEventProc(connection, on_event, "calls", watched)) {
        free(watched);
        return error_set(error, ERROR_TRANSIENT, NULL, "could not watch a connection");
    }
    PQsetInstanceData(connection, on_event, watched);
    pthread_mutex_lock(&mutex);
    watched->next = all_watched;
    all_watched = watched;
    pthread_mutex_unlock(&mutex);
    return true;
}

static void take_step(const PGconn *connection)
{
    Watched *watched = PQinstanceData(connection, on_event);
    if (watched)
        atomic_fetch_add_explicit(&watched->steps, 1, memory_order_relaxed);
}

void pg_call_begin(const PGconn *connection)
{
    take_step(connection);
}

void pg_call_end(const PGconn *connection)
{
    take_step(connection);
}

PGresult *pg_call_exec(PGconn *connection, const char *sql)
{
    pg_call_begin(connection);
    PGresult *result = PQexec(connection, sql);
    pg_call_end(connection);
    return result;
}

bool pg_call_longest(PgCall *call)
{
    const int64_t now = clock_ms();
    *call = (PgCall){.waited_ms = -1};
    pthread_mutex_lock(&mutex);
    for (Watched *watched = all_watched; watched; watched = watched->next) {
        const unsigned steps = watched->steps;
        if (steps != watched->seen_steps) {
            watched->seen_steps = steps;
            watched->seen_ms = now;
        }
        if (steps % 2 == 1 && now - watched->seen_ms > call->waited_ms)
            *call = (PgCall){watched->process, now - watched->seen_ms};
    }
    pthread_mutex_unlock(&mutex);
    return call->waited_ms >= 0;
}
