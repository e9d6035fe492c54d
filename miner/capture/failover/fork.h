/* Where a failover left the timeline that capture follows. */
#pragma once

#include "common/wal/history.h"
#include "miner/capture/saved/point.h"

typedef struct {
    Scn scn;               /* the two histories agree before this; 0 if there is no newer timeline */
    uint32_t old_timeline; /* the one that the followed history has there */
    uint32_t new_timeline; /* the newest, which capture is to follow */
} Fork;

/* Between a timeline and the newest history in the home. */
MUST_CHECK bool fork_find(const char *home, uint32_t timeline, Fork *fork, Error *error);
/* Fails if a database's build ends past the fork, since its dictionary would be that of the abandoned timeline. */
MUST_CHECK bool fork_check_builds(const CommitPoint *point, const Fork *fork, Error *error);
/* Notes in source.json that the old timelines' commits from the fork on are not in the queue, so that a consumer that
 * has one of them stops. */
MUST_CHECK bool fork_record(const char *home, const CommitPoint *point, const Fork *fork, Error *error);
