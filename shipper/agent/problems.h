/* What stands in shipping's way. Each pass finds them anew; each is logged when it appears. */
#pragma once

#include "common/base/error.h"

#include <stddef.h>

/* A zeroed Problems is empty. The first is the one that `status` shows. */
typedef struct {
    Error list[6];
    size_t count;
} Problems;

/* Those past the list's length wait for a later pass. */
void problems_add(Problems *problems, const Error *problem);
/* Logs those that are not among the earlier ones, or that the last has gone. */
void problems_log_changes(const Problems *problems, const Problems *earlier);
/* The error for a log that is nowhere to be found. cause may be NULL. Returns false. */
bool problem_missing_log(const char *name, const Error *cause, Error *problem);
