/* File events in the archive, from an `inotifywait` child. They are hints that only make shipping prompter: the queue
 * of events can overflow, another NFS client raises none, and the program may not be installed. */
#pragma once

#include "common/io/child.h"

#include <stdint.h>

/* A zeroed ArchiveEvents is stopped. */
typedef struct {
    Child child;
    int64_t started_at;
    bool warned;
} ArchiveEvents;

/* Starts the child, also a while after it has ended. Returns what to poll, or -1. */
int archive_events_descriptor(ArchiveEvents *events, const char *folder);
/* Call when that is readable, and then look at the folder. */
void archive_events_drain(ArchiveEvents *events);
void archive_events_stop(ArchiveEvents *events);
