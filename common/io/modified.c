#include "common/io/modified.h"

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
    return (Timestamp)status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000;
}

bool folder_changed(const char *path, FolderStamp *stamp)
{
    const Timestamp modified = path_modified(path);
    if (stamp->settled && modified == stamp->modified)
        return false;
    const Timestamp tick = modified % 1000000 == 0 ? COARSE_TICK_US : FINE_TICK_US;
    *stamp = (FolderStamp){.modified = modified, .settled = clock_now() - modified > tick};
    return true;
}
