#include "common/io/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PRIVATE_FOLDER_MODE = 0700
};

void name_list_add(NameList *list, const char *name)
{
    list->names = memory_grow(list->names, &list->capacity, list->count + 1, sizeof *list->names);
    list->names[list->count++] = string_copy(name);
}

void name_list_add_format(NameList *list, const char *format, ...)
{
    Buffer name = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&name, format, arguments);
    va_end(arguments);
    name_list_add(list, buffer_text(&name));
    buffer_free(&name);
}

bool name_list_has(const NameList *list, const char *name)
{
    for (size_t at = 0; at < list->count; at++) {
        if (strcmp(list->names[at], name) == 0)
            return true;
    }
    return false;
}

void name_list_free(NameList *list)
{
    for (size_t at = 0; at < list->count; at++)
        free(list->names[at]);
    free(list->names);
    *list = (NameList){0};
}

bool folder_create(const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || error_set(error, ERROR_FAILED, "Move that file away, or choose another path.",
                                                    "\"%s\" exists and is not a folder", path);
    const Path parent = path_parent(path);
    if (errno == ENOENT && strcmp(parent.text, path) != 0 && !folder_create(parent.text, error))
        return false;
    if (mkdir(path, PRIVATE_FOLDER_MODE) != 0 && errno != EEXIST)
        return error_system(error, "could not create the folder \"%s\"", path);
    /* A parent that we may write but not read cannot be synced. */
    return access(parent.text, R_OK) != 0 || folder_sync(parent.text, error);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool folder_list(const char *path, NameList *list, Error *error)
{
    *list = (NameList){0};
    DIR *folder = opendir(path);
    if (!folder)
        return error_system(error, "could not open the folder \"%s\"", path);
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(folder)); errno = 0) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            name_list_add(list, entry->d_name);
    }
    const bool listed = errno == 0 || error_system(error, "could not read the folder \"%s\"", path);
    closedir(folder);
    if (!listed)
        name_list_free(list);
    else if (list->count > 1)
        qsort(list->names, list->count, sizeof *list->names, compare_names);
    return listed;
}

bool folder_sync(const char *path, Error *error)
{
    File folder;
    if (!file_open(&folder, path, O_RDONLY | O_DIRECTORY, error))
        return false;
    const bool synced = fsync(folder.descriptor) == 0 || error_system(error, "could not sync the folder \"%s\"", path);
    file_close(&folder);
    return synced;
}

bool folder_remove(const char *path, Error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return file_remove(path, error);
    NameList list;
    bool removed = folder_list(path, &list, error);
    for (size_t at = 0; removed && at < list.count; at++)
        removed = folder_remove(path_format("%s/%s", path, list.names[at]).text, error);
    name_list_free(&list);
    return removed &&
           (rmdir(path) == 0 || errno == ENOENT || error_system(error, "could not remove the folder \"%s\"", path));
}

bool folder_free_space(const char *path, uint64_t *bytes, Error *error)
{
    struct statvfs status;
    if (statvfs(path, &status) != 0)
        return error_system(error, "could not measure the free space in \"%s\"", path);
    *bytes = (uint64_t)status.f_bavail * status.f_frsize;
    return true;
}

uint64_t folder_size(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return (uint64_t)status.st_size;
    NameList list;
    Error ignored;
    uint64_t total = 0;
    if (folder_list(path, &list, &ignored)) {
        for (size_t at = 0; at < list.count; at++)
            total += folder_size(path_format("%s/%s", path, list.names[at]).text);
    }
    name_list_free(&list);
    return total;
}
