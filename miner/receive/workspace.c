#include "miner/receive/workspace.h"

#include "common/base/log.h"
#include "common/home/home.h"
#include "common/io/folder.h"

#include <errno.h>

enum {
    MAX_WORKSPACES = 32
};

Path workspace_parent(const char *home)
{
    return path_format("%s/incoming", home);
}

static bool take_number(Workspace *workspace, const char *home, Error *error)
{
    for (workspace->number = 0; workspace->number < MAX_WORKSPACES; workspace->number++) {
        if (home_lock(home, path_format("incoming.%d", workspace->number).text, 0, &workspace->lock, error))
            return true;
        if (error->system_code != EWOULDBLOCK)
            return false;
    }
    return error_set(error, ERROR_TRANSIENT, NULL, "%d other connections are sending files to this home",
                     MAX_WORKSPACES);
}

bool workspace_open(Workspace *workspace, const char *home, Error *error)
{
    if (workspace->lock.path)
        return true;
    if (!take_number(workspace, home, error))
        return false;
    workspace->folder = path_format("%s/%d", workspace_parent(home).text, workspace->number);
    if (folder_remove(workspace->folder.text, error) && folder_create(workspace->folder.text, error))
        return true;
    file_close(&workspace->lock);
    return false;
}

void workspace_close(Workspace *workspace)
{
    Error error = {0};
    if (workspace->lock.path && !folder_remove(workspace->folder.text, &error))
        log_warning("%s", error.message);
    file_close(&workspace->lock);
}
