#include "common/pg/tcp_watch.h"

#include "common/base/buffer.h"
#include "common/base/thread.h"

#include <fcntl.h>
#include <libpq-events.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    LOOKS_PER_LIMIT = 6,
    MAX_UNANSWERED_PROBES = 1,   /* the last may still be on its way */
    MAX_SILENCE_MS = 130 * 1000, /* probes come up to two minutes apart */
};

typedef struct {
    int socket; /* a duplicate, since libpq closes its own as soon as the connection is lost */
    unsigned limit_ms;
    sem_t finished;
    pthread_t thread;
} Watch;

/* Data waits for the server's window to open, and the server answers the probes that ask about it. */
static bool server_is_busy(int socket)
{
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_notsent_bytes > 0 &&
           info.tcpi_unacked == 0 && info.tcpi_snd_wnd < info.tcpi_snd_mss &&
           info.tcpi_probes <= MAX_UNANSWERED_PROBES && info.tcpi_last_ack_recv <= MAX_SILENCE_MS;
}

static bool finishes_within(Watch *watch, unsigned wait_ms)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const int64_t nanoseconds = until.tv_nsec + (int64_t)wait_ms * 1000000;
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    return sem_timedwait(&watch->finished, &until) == 0;
}

static void *keep_watch(void *context)
{
    Watch *watch = context;
    while (!finishes_within(watch, watch->limit_ms / LOOKS_PER_LIMIT + 1)) {
        const unsigned limit_ms = server_is_busy(watch->socket) ? 0 : watch->limit_ms;
        setsockopt(watch->socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit_ms, sizeof limit_ms);
    }
    return NULL;
}

static void free_watch(Watch *watch)
{
    if (watch->socket >= 0)
        close(watch->socket);
    sem_destroy(&watch->finished);
    free(watch);
}

static void end_watch(Watch *watch)
{
    sem_post(&watch->finished);
    pthread_join(watch->thread, NULL);
    free_watch(watch);
}

static int on_event(PGEventId event, void *details, void *watch)
{
    (void)details;
    if (event == PGEVT_CONNDESTROY)
        end_watch(watch);
    return true;
}

bool pg_uses_tcp(const PGconn *connection)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    return getsockopt(PQsocket(connection), SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 && protocol == IPPROTO_TCP;
}

bool pg_tcp_watch(PGconn *connection, Error *error)
{
    unsigned limit_ms = 0;
    socklen_t size = sizeof limit_ms;
    if (getsockopt(PQsocket(connection), IPPROTO_TCP, TCP_USER_TIMEOUT, &limit_ms, &size) != 0 || limit_ms == 0)
        return true;
    Watch *watch = memory_zeroed(1, sizeof *watch);
    watch->limit_ms = limit_ms;
    sem_init(&watch->finished, false, 0);
    watch->socket = fcntl(PQsocket(connection), F_DUPFD_CLOEXEC, 0);
    const bool started = watch->socket >= 0 ? thread_start(&watch->thread, keep_watch, watch, error)
                                            : error_system(error, "could not watch a connection");
    if (!started) {
        free_watch(watch);
        return false;
    }
    if (PQregisterEventProc(connection, on_event, "tcp_watch", watch))
        return true;
    end_watch(watch);
    return error_set(error, ERROR_FAILED, NULL, "could not watch a connection");
}
