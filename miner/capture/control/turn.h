/* Capture's state (dictionary, spill files and the queue's end) has one user at a time. The worker has it unless a
 * command asks for a turn: then it checkpoints, lets go, and waits for that command to end. Whoever gets the turn
 * first finishes a rewind or a replacement that a crash cut short. Call turn_release() after a failure too. */
#pragma once

#include "common/io/file.h"
#include "common/io/watch.h"

/* Home locks. Whoever needs several takes the turn first, then these in this order. */
#define BACKUP_LOCK "backup" /* while a backup reads links to the home's files, which must then not be cut back */
#define PURGE_LOCK "purge"

/* A zeroed Turn is not held. */
typedef struct {
    File request;
    File state;
} Turn;

/* For a command. It waits as long as the worker needs to finish the transaction that it is writing. */
MUST_CHECK bool turn_take(const char *home, Turn *turn, Error *error);
/* For the worker, which does not wait: *taken is false while a command has or wants the turn. */
MUST_CHECK bool turn_try(const char *home, Turn *turn, bool *taken, Error *error);
void turn_release(Turn *turn);

bool turn_is_wanted(const char *home);
/* Wakes the watcher when a turn is asked for or given back. */
void turn_watch(const char *home, Watch *watch);

/* While paused, the worker takes no turn. When this returns, it has let go. */
MUST_CHECK bool capture_set_paused(const char *home, bool paused, Error *error);
bool capture_is_paused(const char *home);
