#include "common/base/signals.h"

#include "common/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

static atomic_bool stop_flag;
static atomic_bool drain_flag;
static atomic_bool reload_flag;
static int wake_descriptor = -1;

static void on_signal(int number)
{
    const int saved = errno;
    if (number == SIGTERM || number == SIGINT)
        stop_flag = true;
    else if (number == SIGUSR1)
        drain_flag = true;
    else if (number == SIGHUP)
        reload_flag = true;
    eventfd_write(wake_descriptor, 1);
    errno = saved;
}

void signals_install(void)
{
    static const int HANDLED[] = {SIGTERM, SIGINT, SIGUSR1, SIGHUP, SIGCHLD};
    stop_flag = drain_flag = reload_flag = false;
    if (wake_descriptor >= 0)
        close(wake_descriptor);
    wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    signal(SIGPIPE, SIG_IGN);
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t at = 0; at < LENGTH_OF(HANDLED); at++) {
        const int number = HANDLED[at];
        const bool interrupts = number == SIGTERM || number == SIGINT;
        const struct sigaction action = {.sa_handler = on_signal, .sa_flags = interrupts ? 0 : SA_RESTART};
        sigaction(number, &action, NULL);
        sigaddset(&handled, number);
    }
    /* A parent blocks them around fork(), so that none is lost before this point. */
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
}

bool stop_requested(void)
{
    return stop_flag;
}

bool drain_requested(void)
{
    return drain_flag;
}

bool reload_requested(void)
{
    return atomic_exchange(&reload_flag, false);
}

int signals_descriptor(void)
{
    return wake_descriptor;
}

void signals_acknowledge(void)
{
    eventfd_t count;
    eventfd_read(wake_descriptor, &count);
}

bool signals_sleep(int64_t ms)
{
    const int64_t deadline = clock_ms() + ms;
    for (int64_t left = ms; left > 0 && !stop_requested(); left = deadline - clock_ms()) {
        struct pollfd wake = {.fd = wake_descriptor, .events = POLLIN};
        if (poll(&wake, 1, left < 1000 ? (int)left : 1000) > 0)
            signals_acknowledge();
    }
    return !stop_requested();
}
