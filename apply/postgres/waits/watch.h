/* Says why an apply waits, in the log and to `status`, while the worker's own threads are blocked. */
#pragma once

#include "apply/postgres/settings.h"

typedef struct WaitWatch WaitWatch;

/* Watches this process's writers. Borrows the settings. */
MUST_CHECK bool wait_watch_start(const ApplySettings *settings, WaitWatch **watch, Error *error);
/* Accepts NULL. */
void wait_watch_end(WaitWatch *watch);

/* Adds "wait" to an apply's status, and unless the target is at work makes that its state and its problem. */
void wait_describe(const char *home, const char *name, json_t *status);
