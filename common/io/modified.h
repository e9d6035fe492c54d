/* Modification times. */
#pragma once

#include "common/base/clock.h"

/* 0 if there is no such file. */
Timestamp path_modified(const char *path);

/* Saves listing a folder whose names have not changed. A zeroed one reports a change. */
typedef struct {
    Timestamp modified;
    bool settled;
} FolderStamp;

/* Whether a name may have come or gone since the last call. List the folder after it, not before. */
bool folder_changed(const char *path, FolderStamp *stamp);
