/* Wake-ups between the processes of one home. Events are hints: add the watch, look, wait, and look again. */
#pragma once

#include <stdint.h>

typedef struct Watch Watch;

/* Never fails: without inotify, waits are cut to 20 ms. */
Watch *watch_new(void);
/* A file, or a folder's files: written, created, renamed or removed. */
void watch_add(Watch *watch, const char *path);
/* Returns after an event, a signal or timeout_ms. */
void watch_wait(Watch *watch, int64_t timeout_ms);
/* For a poll() beside other descriptors, or -1. When it is readable, call watch_wait(watch, 0). */
int watch_descriptor(const Watch *watch);
void watch_free(Watch *watch); /* accepts NULL */
