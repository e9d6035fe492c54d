/* The source's schema, as pg_dump sees it. */
#pragma once

#include "apply/load/archive.h"
#include "apply/load/snapshot.h"
#include "common/io/file.h"

/* A pg_dump at least as new as the server: `given` unless that is NULL, else the oldest such in PATH or in the folders
 * of the usual packages. */
MUST_CHECK bool pg_dump_find(const char *given, int server_version, Path *program, Error *error);
/* Everything but publications, subscriptions and the tables named in the array left_out, by way of the file
 * `scratch`. Call archive_free() after a failure too. */
MUST_CHECK bool pg_dump_schema(const char *program, const char *conninfo, const SourceSnapshot *snapshot,
                               const json_t *left_out, const char *scratch, Archive *archive, Error *error);
