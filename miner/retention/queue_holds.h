/* Who holds a home's queue files, and how one is removed. */
#pragma once

#include "common/home/consumer.h"
#include "common/queue/head.h"
#include "miner/retention/settings.h"

typedef struct {
    Scn released;     /* every consumer has finished the commits up to here; SCN_MAX if there is none */
    char holder[128]; /* the one furthest behind: apply "main" */
} QueueHold;

/* As consumer_load(), but one whose record is damaged holds everything, so that it stops nothing else. */
MUST_CHECK bool holder_load(const char *home, const char *name, Consumer *consumer, Error *error);
MUST_CHECK bool queue_hold_find(const char *home, const RetentionSettings *settings, QueueHold *hold, Error *error);

/* Records that first loads can no longer count on a file's transactions. */
MUST_CHECK bool queue_note_dropped(const char *home, Scn file, Error *error);
/* Removes the oldest file, whose last commit is given, unless a consumer has come to hold it meanwhile. */
MUST_CHECK bool queue_remove_oldest(const char *home, const RetentionSettings *settings, Scn file, Scn last_commit,
                                    bool *removed, Error *error);

/* Marks each consumer as lost that holds more than its max_hold. With dry_run it only says so. */
MUST_CHECK bool queue_enforce_max_hold(const char *home, const RetentionSettings *settings, bool dry_run, Error *error);
