/* `placer instantiate` for an apply: a target's first schema and rows, and the place where apply starts. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/base/scn.h"
#include "common/cli/command.h"
#include "common/io/folder.h"

typedef struct {
    const ApplySettings *settings;
    NameList patterns;          /* --table; none means every table */
    bool reload;                /* replace the rows that the target has */
    bool append;                /* load beside them */
    bool dry_run;               /* only print what would be done */
    size_t jobs;                /* connections to each server */
    const char *pg_dump;        /* NULL to search for one */
    const Arguments *arguments; /* to ask before rows are discarded; NULL not to */
    bool recalled;              /* from an interrupted load, whose rules may have changed since */
} LoadRequest;

/* After a kill or a failure, the same request, or one with no patterns or flags, carries on. */
MUST_CHECK bool instantiate_by_copy(const LoadRequest *request, Error *error);
/* The target already holds every transaction that committed before `at`; with 0, before now. */
MUST_CHECK bool instantiate_without_copy(const ApplySettings *settings, Scn at, Error *error);
