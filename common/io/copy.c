#include "common/io/copy.h"

#include "common/base/log.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool copy_contents(const char *from, const char *to, const struct stat *status, Error *error)
{
    log_progress("copying %s", from);
    if (!file_copy(from, to, UINT64_MAX, error))
        return false;
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    return utimensat(AT_FDCWD, to, times, 0) == 0 || error_system(error, "could not set the time of \"%s\"", to);
}

static bool copy_folder(const char *from, const char *to, CopyKind kind, Error *error)
{
    NameList list;
    bool done = folder_list(from, &list, error) && folder_create(to, error);
    for (size_t at = 0; done && at < list.count; at++) {
        const char *name = list.names[at];
        done = copy_tree(path_format("%s/%s", from, name).text, path_format("%s/%s", to, name).text, kind, error);
    }
    name_list_free(&list);
    return done && folder_sync(to, error);
}

static bool copy_found(const char *from, const char *to, const struct stat *status, CopyKind kind, Error *error)
{
    if (S_ISDIR(status->st_mode))
        return copy_folder(from, to, kind, error);
    if (!S_ISREG(status->st_mode))
        return true;
    if (kind == COPY_LINKS && link(from, to) == 0)
        return true;
    /* A folder may be a link to another disk, and some file systems have no hard links. */
    if (kind == COPY_LINKS && errno != EXDEV && errno != EPERM)
        return error_system(error, "could not link \"%s\" to \"%s\"", from, to);
    return copy_contents(from, to, status, error);
}

bool copy_tree(const char *from, const char *to, CopyKind kind, Error *error)
{
    struct stat status;
    if (stat(from, &status) != 0)
        return errno == ENOENT || error_system(error, "could not examine \"%s\"", from);
    Error failure = {0};
    if (copy_found(from, to, &status, kind, &failure) || (failure.system_code == ENOENT && !path_exists(from)))
        return true;
    *error = failure;
    return false;
}
