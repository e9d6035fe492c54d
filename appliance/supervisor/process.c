#include "appliance/supervisor/process.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/home/home.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILD_FINISHED = 0,
    CHILD_FAILED = 1,
    CHILD_STOPPED = 4,
};

_Static_assert(sizeof(Error) <= PIPE_BUF, "an error must fit in an unread pipe");

static int work(const ServiceContext *context, int verdict)
{
    Error error = {0};
    File lock;
    const bool done =
        home_lock(context->home, worker_name(context->section, '.').text, HOME_LOCK_WAIT_MS, &lock, &error) &&
        service_of(context->section)->run(context, &error);
    file_close(&lock);
    if (done)
        return stop_requested() ? CHILD_STOPPED : CHILD_FINISHED;
    if (write(verdict, &error, sizeof error) != sizeof error)
        log_error(&error);
    return CHILD_FAILED;
}

static _Noreturn void become_worker(const ServiceContext *context, const ParentHandles *parent, pid_t parent_id,
                                    int verdict)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent_id)
        _exit(CHILD_STOPPED);
    file_close(parent->lock);
    watch_free(parent->watch);
    signals_install();
    const WorkerName name = worker_name(context->section, ' ');
    prctl(PR_SET_NAME, name.text);
    log_set_name(name.text);
    exit(work(context, verdict));
}

bool process_start(WorkerProcess *process, const ServiceContext *context, const ParentHandles *parent, Error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_system(error, "could not make a pipe");
    /* A signal that came before the child has its own handlers would be lost. */
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGUSR1);
    sigprocmask(SIG_BLOCK, &held, &before);
    fflush(NULL);
    const pid_t parent_id = getpid();
    const pid_t id = fork();
    if (id == 0) {
        close(ends[0]);
        become_worker(context, parent, parent_id, ends[1]);
    }
    if (id < 0) {
        error_system(error, "could not start a process");
        close(ends[0]);
    } else {
        *process = (WorkerProcess){id, ends[0]};
    }
    close(ends[1]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return id > 0;
}

static void explain_death(int status, Error *error)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        error_set(error, ERROR_TRANSIENT, "If nobody killed it, the host may be short of memory: see dmesg.",
                  "the worker was killed");
    else if (WIFSIGNALED(status))
        error_set(error, ERROR_FAILED, "Nothing is lost. This is a fault in placer: please report it.",
                  "the worker ended on signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        error_set(error, ERROR_FAILED, "Its last words are in placer's log.", "the worker ended with status %d",
                  WEXITSTATUS(status));
}

Outcome process_reap(WorkerProcess *process, Error *error)
{
    int status = 0;
    if (waitpid(process->id, &status, WNOHANG) != process->id)
        return OUTCOME_RUNNING;
    Outcome outcome = OUTCOME_FAILED;
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHILD_FINISHED)
        outcome = OUTCOME_FINISHED;
    else if (WIFEXITED(status) && WEXITSTATUS(status) == CHILD_STOPPED)
        outcome = OUTCOME_STOPPED;
    else if (read(process->verdict, error, sizeof *error) != sizeof *error)
        explain_death(status, error);
    close(process->verdict);
    *process = (WorkerProcess){0};
    return outcome;
}
