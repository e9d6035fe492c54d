#include "common/io/watch.h"

#include "common/base/memory.h"
#include "common/base/signals.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    BLIND_WAIT_MS = 20
};

struct Watch {
    int descriptor;
    bool blind; /* some path could not be watched */
};

Watch *watch_new(void)
{
    Watch *watch = memory_zeroed(1, sizeof *watch);
    watch->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return watch;
}

void watch_add(Watch *watch, const char *path)
{
    const uint32_t events = IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVED_TO | IN_MOVED_FROM;
    if (inotify_add_watch(watch->descriptor, path, events) < 0)
        watch->blind = true;
}

void watch_wait(Watch *watch, int64_t timeout_ms)
{
    const int64_t longest = watch->blind ? BLIND_WAIT_MS : INT_MAX;
    timeout_ms = timeout_ms < 0 ? 0 : timeout_ms > longest ? longest : timeout_ms;
    struct pollfd waits[] = {{.fd = watch->descriptor, .events = POLLIN},
                             {.fd = signals_descriptor(), .events = POLLIN}};
    if (poll(waits, LENGTH_OF(waits), stop_requested() ? 0 : (int)timeout_ms) <= 0)
        return;
    if (waits[1].revents)
        signals_acknowledge();
    char events[4096];
    while (waits[0].revents && read(watch->descriptor, events, sizeof events) > (ssize_t)sizeof events / 2)
        continue;
}

int watch_descriptor(const Watch *watch)
{
    return watch->descriptor;
}

void watch_free(Watch *watch)
{
    if (watch && watch->descriptor >= 0)
        close(watch->descriptor);
    free(watch);
}
