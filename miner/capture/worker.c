#include "miner/capture/worker.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/io/folder.h"
#include "miner/capture/control/control.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/failover/rewind.h"
#include "miner/capture/input/builds.h"
#include "miner/capture/reporter.h"
#include "miner/receive/log_store.h"

#include <errno.h>

enum {
    CHECKPOINT_INTERVAL_MS = 1000,
    BACKLOG_CHECKPOINT_INTERVAL_MS = 3000, /* mining stands still during the sync */
    HOLD_POLL_MS = 50,
    IDLE_MS = 5000,
    FULL_DISK_DELAY_MS = 60 * 1000,
};

/* A rewind mines no more than this again. */
#define RESTART_POINT_LOG_BYTES (UINT64_C(16) << 30)

typedef struct {
    const WorkerOptions *options;
    const char *home;
    Watch *watch;
    Reporter reporter;
    RestartPoint restart_point; /* the newest */
    int64_t restart_point_ms;   /* the next is not tried before this */
    Step step;                  /* the last */
    Scn fault;
    bool finished;
} Worker;

/* The first is taken before anything is mined, so that a rewind can always go back to the build. */
static bool restart_point_is_due(const Worker *worker, Scn position)
{
    const RestartPoint *newest = &worker->restart_point;
    if (position <= newest->scn || clock_ms() < worker->restart_point_ms)
        return false;
    return newest->scn == 0 || position - newest->scn >= RESTART_POINT_LOG_BYTES ||
           (clock_now() - newest->time) / 1000 >= worker->options->restart_interval_ms;
}

static int64_t wait_ms(const Worker *worker, const Capture *capture)
{
    if (worker->step.kind == STEP_HELD)
        return HOLD_POLL_MS;
    const bool owes = capture_is_ahead(capture) || reporter_is_behind(&worker->reporter);
    return owes || worker->step.kind == STEP_WAITING ? CHECKPOINT_INTERVAL_MS / 2 : IDLE_MS;
}

static bool should_let_go(const Worker *worker, const Capture *capture)
{
    const StepKind kind = worker->step.kind;
    return stop_requested() || kind == STEP_STRANDED || turn_is_wanted(worker->home) ||
           (worker->options->once && (kind == STEP_IDLE || kind == STEP_WAITING)) ||
           restart_point_is_due(worker, capture_point(capture)->scn);
}

/* On a disk that is quite full, consumers could not record their positions, so no queue file would ever be purged. */
static bool take_step(Worker *worker, Capture *capture, Error *error)
{
    uint64_t free_space;
    if (!folder_free_space(worker->home, &free_space, error))
        return false;
    if (free_space < worker->options->reserve) {
        worker->step.kind = STEP_WAITING;
        error_set(&worker->step.problem, ERROR_TRANSIENT, "`placer retention show` says what holds the space.",
                  "capture waits until the home's disk has %s free", size_text(worker->options->reserve).text);
        return true;
    }
    const bool done = capture_step(capture, SCN_MAX, &worker->step, error);
    worker->fault = done ? 0 : capture_fault(capture);
    return done;
}

static bool mine_until_interrupted(Worker *worker, Capture *capture, Error *error)
{
    for (int64_t checkpoint_ms = clock_ms();;) {
        const bool starting = !capture_miner(capture);
        if (!take_step(worker, capture, error))
            return false;
        if (starting && capture_miner(capture))
            worker->restart_point = (RestartPoint){0};
        const bool ending = should_let_go(worker, capture);
        const int64_t interval_ms =
            worker->step.kind == STEP_MORE ? BACKLOG_CHECKPOINT_INTERVAL_MS : CHECKPOINT_INTERVAL_MS;
        if (capture_is_ahead(capture) && (ending || clock_ms() - checkpoint_ms >= interval_ms)) {
            if (!capture_checkpoint(capture, error))
                return false;
            checkpoint_ms = clock_ms();
        }
        reporter_update(&worker->reporter, capture, &worker->step, ending);
        if (ending)
            return true;
        if (worker->step.kind != STEP_MORE)
            watch_wait(worker->watch, wait_ms(worker, capture));
    }
}

/* A failure undoes all since the last checkpoint. What came before the bad record is good, and is owed to consumers. */
static bool mine_up_to_fault(Worker *worker, Error *error)
{
    Capture *capture;
    if (!capture_open(&worker->options->capture, &capture, error))
        return false;
    Step step = {.kind = STEP_MORE};
    bool done = true;
    while (done && step.kind == STEP_MORE && !stop_requested())
        done = capture_step(capture, worker->fault, &step, error);
    done = done && (!capture_is_ahead(capture) || capture_checkpoint(capture, error));
    capture_close(capture);
    return done;
}

/* With nothing of it delivered, what was mined past a fork can be taken back unasked. */
static bool resolve_stranding(Worker *worker, Error *error)
{
    RewindPlan plan;
    Error obstacle;
    const bool planned = rewind_plan(worker->home, &plan, &obstacle);
    if (planned && plan.last_commit < plan.fork.scn) {
        log_info("timeline %u forks at %s, before capture's position: mining again from %s", plan.fork.new_timeline,
                 scn_text(plan.fork.scn).text, scn_text(plan.restart).text);
        return rewind_perform(worker->home, &plan, error);
    }
    *error = planned ? worker->step.problem : obstacle;
    return false;
}

/* Mining is what frees logs, so it goes on if there is no room for one. */
static bool take_restart_point(Worker *worker, Error *error)
{
    Error failure = {0};
    if (restart_point_take(worker->home, &failure))
        return true;
    if (failure.system_code != ENOSPC || worker->restart_point.scn == 0) {
        *error = failure;
        return false;
    }
    log_warning("could not take a restart point: %s", failure.message);
    worker->restart_point_ms = clock_ms() + FULL_DISK_DELAY_MS;
    return true;
}

static bool conclude(Worker *worker, Scn position, Error *error)
{
    const StepKind kind = worker->step.kind;
    if (kind == STEP_STRANDED)
        return resolve_stranding(worker, error);
    if (restart_point_is_due(worker, position) && !take_restart_point(worker, error))
        return false;
    worker->finished = worker->options->once && kind == STEP_IDLE;
    if (!worker->options->once || kind != STEP_WAITING)
        return true;
    *error = worker->step.problem;
    return false;
}

static bool use_turn(Worker *worker, Error *error)
{
    Capture *capture;
    if (!restart_point_before(worker->home, SCN_MAX, &worker->restart_point, error) ||
        !capture_open(&worker->options->capture, &capture, error))
        return false;
    worker->step.kind = STEP_MORE;
    const bool mined =
        restart_point_is_due(worker, capture_point(capture)->scn) || mine_until_interrupted(worker, capture, error);
    const Scn position = capture_point(capture)->scn;
    capture_close(capture);
    if (mined)
        return conclude(worker, position, error);
    /* What filled the disk is cut back now, and not only at the next start. */
    Error second;
    if ((worker->fault != 0 && !mine_up_to_fault(worker, &second)) ||
        (error->system_code == ENOSPC && !control_settle(worker->home, &second)))
        log_warning("%s", second.message);
    return false;
}

/* A home that is fed by propagation has no dictionary, and must not be given one. */
static bool has_work(const char *home, bool *work, Error *error)
{
    StoredBuild build;
    CommitPoint point = {0};
    RestartPoint newest;
    const bool done = restart_point_before(home, SCN_MAX, &newest, error) && point_load(home, &point, error) &&
                      build_next(home, &point, NULL, &build, error);
    *work = done && (point.identity.system_id != 0 || newest.scn != 0 || build.start_scn != 0);
    point_free(&point);
    return done;
}

static bool work_or_wait(Worker *worker, Error *error)
{
    Turn turn;
    bool taken, work = false;
    bool done = turn_try(worker->home, &turn, &taken, error);
    const bool paused = capture_is_paused(worker->home);
    if (done && taken && !paused)
        done = has_work(worker->home, &work, error) && (!work || use_turn(worker, error));
    turn_release(&turn);
    if (!done || work)
        return done;
    if (taken)
        reporter_rest(&worker->reporter, paused);
    worker->finished = taken && worker->options->once;
    if (!worker->finished)
        watch_wait(worker->watch, taken ? IDLE_MS : HOLD_POLL_MS);
    return true;
}

bool capture_work(const WorkerOptions *options, Error *error)
{
    const char *home = options->capture.home;
    Worker worker = {.options = options, .home = home, .watch = watch_new(), .reporter = {.home = home}};
    watch_add(worker.watch, home);
    watch_add(worker.watch, log_store_folder(home).text);
    watch_add(worker.watch, build_store_folder(home).text);
    turn_watch(home, worker.watch);
    bool done = true;
    while (done && !worker.finished && !stop_requested())
        done = work_or_wait(&worker, error);
    watch_free(worker.watch);
    return done || (stop_requested() && (error->system_code == ECANCELED || error->system_code == EWOULDBLOCK));
}
