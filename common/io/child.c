#include "common/io/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127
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
