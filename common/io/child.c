#include "common/io/child.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127,
    READ_SIZE = 64 * 1024,
    LOOK_MS = 100,
};

static _Noreturn void become(const char *const *arguments, int output, pid_t parent)
{
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && nothing >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        execvp(arguments[0], (char *const *)arguments);
    _exit(EXIT_NOT_RUN);
}

bool child_start(Child *child, const char *const *arguments, Error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(error, "could not start \"%s\"", arguments[0]);
    const pid_t parent = getpid();
    const pid_t process = fork();
    if (process == 0)
        become(arguments, ends[1], parent);
    if (process < 0) {
        error_system(error, "could not start \"%s\"", arguments[0]);
        close(ends[0]);
    } else {
        setpgid(process, process);
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        *child = (Child){.process = process, .output = ends[0], .started = true};
    }
    close(ends[1]);
    return process > 0;
}

bool child_has_ended(Child *child, int *status)
{
    if (child->process > 0 && waitpid(child->process, status, WNOHANG) != 0)
        child->process = 0;
    return child->process == 0;
}

void child_stop(Child *child)
{
    if (child->process > 0) {
        kill(-child->process, SIGKILL);
        while (waitpid(child->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (child->started)
        close(child->output);
    *child = (Child){0};
}

/* False at the end of the output. */
static bool read_some(int descriptor, Buffer *output)
{
    poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, LOOK_MS);
    const ssize_t got = read(descriptor, buffer_reserve(output, READ_SIZE), READ_SIZE);
    if (got > 0)
        output->size += (size_t)got;
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

bool child_run(const char *const *arguments, int64_t timeout_ms, Buffer *output, int *code, Error *error)
{
    Child child = {0};
    if (!child_start(&child, arguments, error))
        return false;
    const int64_t deadline = timeout_ms > 0 ? clock_ms() + timeout_ms : INT64_MAX;
    int status = 0;
    while (clock_ms() < deadline && read_some(child.output, output))
        continue;
    while (!child_has_ended(&child, &status) && clock_ms() < deadline)
        poll(NULL, 0, 1);
    const bool ended = child.process == 0;
    child_stop(&child);
    *code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return ended || error_set(error, ERROR_TRANSIENT, NULL, "\"%s\" did not end in time", arguments[0]);
}
