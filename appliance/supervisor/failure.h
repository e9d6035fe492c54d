/* The error that a worker last ended with, kept for `status` until the worker has recovered. */
#pragma once

#include "common/json/tree.h"

/* name is the worker's: "apply.main". */
void failure_publish(const char *home, const char *name, const Error *error, Timestamp since);
/* {"message", "hint", "retryable", "since"}, which the caller owns; NULL if there is none. */
json_t *failure_load(const char *home, const char *name);
void failure_clear(const char *home, const char *name);
