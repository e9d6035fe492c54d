#include "common/io/modified.h"

#include "common/base/calendar.h"

#include <sys/stat.h>

enum {
    /* File times move in ticks, so a second change within one leaves no trace. */
    FINE_TICK_US = 20 * 1000,
    COARSE_TICK_US = 2000 * 1000,
};

Timestamp path_modified(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return (Timestamp)status.st_mtim.tv_sec * MICROSECONDS_PER_SECOND + status.st_mtim.tv_nsec / 1000;
}

bool folder_changed(const char *path, FolderStamp *stamp)
{
    const Timestamp modified = path_modified(path);
    if (stamp->settled && modified == stamp->modified)
        return false;
    const Timestamp tick = modified % MICROSECONDS_PER_SECOND == 0 ? COARSE_TICK_US : FINE_TICK_US;
    *stamp = (FolderStamp){.modified = modified, .settled = clock_now() - modified > tick};
    return true;
}
