/* A row of a rewritten table that has other writers, and so was not emptied (apply/postgres/writers/sharing.h). */
#pragma once

#include "apply/postgres/write/writer.h"

/* NULL for any other change. */
static inline Rewrite *rewrite_of(const Writer *writer, const Change *change)
{
    return change->kind == ENTRY_RELOAD ? map_get(&writer->sharing.rewrites, change->table->oid) : NULL;
}

/* While merging, a row that does not fit fails a later call. */
MUST_CHECK bool rewritten_write(Writer *writer, const TargetTable *target, const Change *change, bool merging,
                                Error *error);
