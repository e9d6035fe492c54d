/* Where one receiver keeps what is still arriving: a numbered folder under incoming/, which it has locked. What a
 * killed receiver leaves there is cleared by the next one to get that number. */
#pragma once

#include "common/io/file.h"

/* A zeroed Workspace is closed. */
typedef struct {
    File lock;
    int number;
    Path folder;
} Workspace;

Path workspace_parent(const char *home);
/* Does nothing if it is open already. */
MUST_CHECK bool workspace_open(Workspace *workspace, const char *home, Error *error);
void workspace_close(Workspace *workspace);
