/* Copies of whole folders. What vanishes meanwhile is left out, and so is whatever is neither a file nor a folder. */
#pragma once

#include "common/io/folder.h"

typedef enum {
    COPY_CONTENTS,
    COPY_LINKS, /* hard links: at once, within one file system, for files that are replaced or only appended to */
} CopyKind;

/* Copies a file, or a folder with all that it holds, and syncs the copy. The caller syncs the copy's parent. Files keep
 * their modification times, by which retention tells their age. */
MUST_CHECK bool copy_tree(const char *from, const char *to, CopyKind kind, Error *error);
