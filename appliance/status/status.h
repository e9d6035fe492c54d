/* The state of a home as one tree, from its files alone. `status`, `top` and the monitor all show this tree, and
 * docs/monitoring.md lists its members. */
#pragma once

#include "common/cli/config.h"
#include "common/json/tree.h"

enum {
    STATUS_FORMAT_VERSION = 1
};

/* 0 is no limit. */
typedef struct {
    int64_t ms;
    int64_t bytes;
} LagLimit;

typedef struct {
    LagLimit warning;
    LagLimit critical;
} LagLimits;

/* As [monitor] sets them. */
LagLimits status_lag_limits(const Config *config);

/* The caller owns the result. A part that cannot be read becomes one of its "problems". */
json_t *status_collect(const char *home, const Config *config, const LagLimits *limits);
