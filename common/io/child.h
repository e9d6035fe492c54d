/* A helper program that cannot outlive its parent. */
#pragma once

#include "common/base/buffer.h"

#include <sys/types.h>

/* A zeroed Child is stopped. */
typedef struct {
    pid_t process; /* 0 once it has ended */
    int output;    /* its stdout and stderr; reads do not block */
    bool started;
} Child;

/* arguments end with NULL, and the first is looked up in PATH. A program that cannot be run exits 127. */
MUST_CHECK bool child_start(Child *child, const char *const *arguments, Error *error);
/* Does not wait. status is waitpid(2)'s. */
bool child_has_ended(Child *child, int *status);
/* Kills it, with its own children, if it still runs. */
void child_stop(Child *child);

/* Runs it to its end, and appends what it wrote to output. It is killed after timeout_ms, unless that is 0. *code is
 * its exit code, or -1 if a signal ended it. */
MUST_CHECK bool child_run(const char *const *arguments, int64_t timeout_ms, Buffer *output, int *code, Error *error);
