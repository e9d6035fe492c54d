/* A worker's part of the status tree. */
#pragma once

#include "appliance/service.h"
#include "common/json/tree.h"

/* Its report, its service's own members, its "state" and any "problem". The caller owns the result. */
json_t *worker_status(const ServiceContext *context);
/* A state that an operator or a command has chosen, under which earlier trouble no longer counts. */
void worker_status_hold(json_t *members, const char *state);
void worker_status_fail(json_t *members, const char *state, const Error *error);
