/* Requests that reach a long-running process as signals. Handlers only set flags, and interrupt blocking calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Until this is called, signals act as usual. A forked child calls it again, which clears its flags. */
void signals_install(void);

/* SIGTERM or SIGINT: save the work and return, within a second or two. */
bool stop_requested(void);
/* SIGUSR1, from `run --once`: no more input is coming, so finish what has arrived and return. */
bool drain_requested(void);
/* SIGHUP. True once for each request. */
bool reload_requested(void);

/* Readable after any of these signals or SIGCHLD, so that a poll() cannot miss one; -1 before signals_install(). */
int signals_descriptor(void);
/* Call when that descriptor was readable. */
void signals_acknowledge(void);
/* Sleeps, but not past a stop request. Returns !stop_requested(). */
bool signals_sleep(int64_t ms);
