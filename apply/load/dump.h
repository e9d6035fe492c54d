/* What a first load would put on a target, as a script for psql on stdout. */
#pragma once

#include "apply/load/inventory.h"

typedef struct {
    const char *source; /* a connection string */
    Selection selection;
    bool with_schema;
    bool with_rows;
    const char *pg_dump; /* NULL to search for one */
} DumpRequest;

MUST_CHECK bool dump_write(const DumpRequest *request, Error *error);
