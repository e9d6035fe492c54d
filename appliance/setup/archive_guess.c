#include "appliance/setup/archive_guess.h"

#include "common/base/memory.h"

#include <string.h>

char *guess_archive_dir(const char *archive_command)
{
    const char *end = NULL;
    for (const char *found = archive_command; (found = strstr(found, "/%f")); found++)
        end = found;
    if (!end || strstr(archive_command, "ssh "))
        return NULL;
    const char *start = end;
    while (start > archive_command && !strchr(" \t\"'>=", start[-1]))
        start--;
    const size_t size = (size_t)(end - start);
    const bool plain_path = size > 0 && start[0] == '/' && strcspn(start, "$`%") >= size;
    return plain_path ? string_copy_sized(start, size) : NULL;
}

char *guess_restore_command(const char *archive_command)
{
    static const char *const VERBS[][2] = {{"archive-push", "archive-get"}, {"wal-push", "wal-fetch"}};
    for (size_t at = 0; at < LENGTH_OF(VERBS); at++) {
        const char *verb = strstr(archive_command, VERBS[at][0]);
        if (!verb)
            continue;
        const char *options = verb + strlen(VERBS[at][0]);
        const char *path = strstr(options, "%p");
        if (!path || strpbrk(archive_command, ";&|"))
            return NULL;
        const bool quoted = path[-1] == '"' || path[-1] == '\'';
        return string_format("%.*s%s%.*s%%f %s", (int)(verb - archive_command), archive_command, VERBS[at][1],
                             (int)(path - options) - quoted, options, path - quoted);
    }
    return NULL;
}
