/* Deletes from the archive folder the segments that neither capture nor the backups need. */
#pragma once

#include "shipper/retention/verdict.h"

typedef struct {
    const char *folder;
    const char *keep_from; /* the name of the oldest log that backups need, or NULL */
    int64_t keep_ms;       /* files modified within this time stay */
    bool list;             /* print each file's name */
    bool remove;           /* else only count */
} PurgePlan;

typedef struct {
    size_t files;
    uint64_t bytes;
    size_t strangers; /* left alone because they cannot be shown to be of this cluster */
} PurgeTally;

MUST_CHECK bool purge_archive(const Retention *retention, const PurgePlan *plan, PurgeTally *tally, Error *error);
