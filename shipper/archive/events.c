#include "shipper/archive/events.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/io/file.h"

#include <unistd.h>

enum {
    RESTART_MS = 60000
};

int archive_events_descriptor(ArchiveEvents *events, const char *folder)
{
    if (!events->child.started && (events->started_at == 0 || clock_ms() - events->started_at > RESTART_MS)) {
        /* It says when its watch is in place, which wakes the agent for what came before. */
        const Path path = path_absolute(folder);
        const char *const arguments[] = {"inotifywait", "--monitor", "--format", "%e",     "--event", "close_write",
                                         "--event",     "moved_to",  "--event",  "create", path.text, NULL};
        Error error = {0};
        events->started_at = clock_ms();
        if (!child_start(&events->child, arguments, &error))
            log_warning("%s", error.message);
    }
    return events->child.started ? events->child.output : -1;
}

void archive_events_drain(ArchiveEvents *events)
{
    char lines[16384];
    ssize_t got = 0;
    do
        got = read(events->child.output, lines, sizeof lines);
    while (got == sizeof lines);
    if (got != 0)
        return;
    if (!events->warned)
        log_info("inotifywait is not running, so new logs in the archive are found by rescan_interval alone");
    events->warned = true;
    child_stop(&events->child);
}

void archive_events_stop(ArchiveEvents *events)
{
    child_stop(&events->child);
}
