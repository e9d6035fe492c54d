#include "miner/capture/control/turn.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/io/folder.h"
#include "miner/capture/failover/rewind.h"
#include "miner/capture/upgrade/replace.h"

#include <errno.h>

enum {
    WAIT_STEP_MS = 1000
};

static Path request_path(const char *home)
{
    return path_format("%s/locks/capture-turn", home);
}

static Path state_path(const char *home)
{
    return path_format("%s/locks/capture-state", home);
}

static Path pause_path(const char *home)
{
    return path_format("%s/capture.paused", home);
}

/* A lock raises no file event, but this does, and it needs no space. Without it the worker is only slower to see. */
static void wake_worker(const File *request)
{
    Error ignored;
    if (!file_truncate(request, 0, &ignored))
        log_warning("%s", ignored.message);
}

static bool wait_for_lock(File *lock, const char *path, const char *holder, Error *error)
{
    Error failure;
    for (bool said = false; !file_lock(lock, path, WAIT_STEP_MS, &failure); said = true) {
        if (failure.system_code != EWOULDBLOCK || stop_requested()) {
            *error = failure;
            return false;
        }
        if (!said)
            log_info("waiting for %s", holder);
    }
    return true;
}

static bool finish_decided_work(const char *home, Error *error)
{
    return rewind_finish(home, error) && replace_finish(home, error);
}

bool turn_take(const char *home, Turn *turn, Error *error)
{
    *turn = (Turn){0};
    if (!wait_for_lock(&turn->request, request_path(home).text, "another command on capture to end", error))
        return false;
    wake_worker(&turn->request);
    return wait_for_lock(&turn->state, state_path(home).text, "capture to reach a checkpoint", error) &&
           finish_decided_work(home, error);
}

bool turn_try(const char *home, Turn *turn, bool *taken, Error *error)
{
    *turn = (Turn){0};
    Error failure = {.system_code = EWOULDBLOCK};
    *taken = !turn_is_wanted(home) && file_lock(&turn->state, state_path(home).text, 0, &failure);
    if (*taken)
        return finish_decided_work(home, error);
    if (failure.system_code == EWOULDBLOCK)
        return true;
    *error = failure;
    return false;
}

void turn_release(Turn *turn)
{
    file_close(&turn->state);
    if (turn->request.path)
        wake_worker(&turn->request);
    file_close(&turn->request);
}

bool turn_is_wanted(const char *home)
{
    return file_is_locked(request_path(home).text);
}

void turn_watch(const char *home, Watch *watch)
{
    watch_add(watch, path_parent(request_path(home).text).text);
}

bool capture_set_paused(const char *home, bool paused, Error *error)
{
    Turn turn;
    const Path marker = pause_path(home);
    const bool done =
        turn_take(home, &turn, error) && (paused ? file_replace(marker.text, "", 0, true, error)
                                                 : file_remove(marker.text, error) && folder_sync(home, error));
    turn_release(&turn);
    return done;
}

bool capture_is_paused(const char *home)
{
    return path_exists(pause_path(home).text);
}
