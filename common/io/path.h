/* The names of files and folders. */
#pragma once

#include "common/base/error.h"

#include <limits.h>

/* Returned by value, so building a path needs no clean-up. One that is too long fails when it is used. */
typedef struct {
    char text[PATH_MAX + 1];
} Path;

Path path_format(const char *format, ...) PRINTF_LIKE(1, 2);
Path path_parent(const char *path);
Path path_absolute(const char *path);
bool path_exists(const char *path);
