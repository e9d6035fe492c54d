/* Which of a home's builds capture has yet to take. */
#pragma once

#include "common/wal/history.h"
#include "miner/capture/saved/point.h"
#include "miner/engine/miner.h"
#include "miner/receive/build_store.h"

typedef enum {
    BUILD_SPARE,   /* of a database that is captured already, or was dropped since */
    BUILD_PENDING, /* capture takes it on reaching its start */
    BUILD_MISSED,  /* it starts before capture's position, or on a timeline that was abandoned */
} BuildUse;

/* history is the one that capture follows, or NULL if that is not known. */
BuildUse build_use(const CommitPoint *point, const History *history, const StoredBuild *build);
/* The builds of the home's cluster, by start. The caller frees *builds. */
MUST_CHECK bool builds_of_home(const char *home, const CommitPoint *point, StoredBuild **builds, size_t *count,
                               Error *error);
/* The earliest pending one; zeroed if there is none. */
MUST_CHECK bool build_next(const char *home, const CommitPoint *point, const History *history, StoredBuild *next,
                           Error *error);
/* For the receiver, while the build's announcement holds capture: fails if its database is not captured yet, and
 * capture has passed its start. A build on a standby starts at the last restartpoint, so that can happen. */
MUST_CHECK bool build_check_in_time(const char *home, const Manifest *manifest, Error *error);
/* Gives a build to a dictionary and its miner, whose position must not be past the build's start. */
MUST_CHECK bool build_start(const char *home, const StoredBuild *build, Dictionary *dictionary, Miner *miner,
                            Error *error);
