/* A home's logs as one run of bytes, along one timeline's history and into the segment being streamed. */
#pragma once

#include "common/wal/history.h"
#include "miner/wal/source.h"

typedef struct HomeLog HomeLog;

/* Reads nothing until it follows a timeline. */
HomeLog *home_log_new(const char *home, LogIdentity identity);
void home_log_free(HomeLog *log); /* accepts NULL */

/* With 0, the newest that has a history. A history that has not arrived leaves ENOENT in error->system_code. */
MUST_CHECK bool home_log_follow(HomeLog *log, uint32_t timeline, Error *error);
/* These are valid as long as the HomeLog is. */
const History *home_log_history(const HomeLog *log);
LogSource home_log_source(HomeLog *log);
