#include "common/ssh/algorithms.h"

#include "common/base/buffer.h"

#include <stdlib.h>

/* libssh2 would drop unknown names itself, but 1.10 does so with a memcpy() between bytes that overlap. */
void algorithms_prefer(LIBSSH2_SESSION *session, int method, const char *list)
{
    const char **supported = NULL;
    const int count = libssh2_session_supported_algs(session, method, &supported);
    char *names = string_copy(list);
    Buffer kept = {0};
    for (char *rest = names; rest;) {
        const char *name = strsep(&rest, ",");
        for (int i = 0; i < count; i++)
            if (strcmp(name, supported[i]) == 0)
                buffer_format(&kept, "%s%s", kept.size > 0 ? "," : "", name);
    }
    libssh2_session_method_pref(session, method, buffer_text(&kept));
    if (count > 0)
        libssh2_free(session, (void *)supported);
    buffer_free(&kept);
    free(names);
}
