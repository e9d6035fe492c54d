/* A row of a rewritten table, or of an extension's new one, that has other writers, and so was not emptied
 * (apply/postgres/writers/sharing.h). */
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

static inline bool is_refill(const Writer *writer, const Change *change)
{
    return writer->sharing.refilled.count > 0 && change->kind == ENTRY_INSERT &&
           map_get(&writer->sharing.refilled, change->table->oid);
}

/* Before such an insert: deletes the same row, which the script has made on another source too. */
MUST_CHECK bool refill_make_way(Writer *writer, const TargetTable *target, const Change *change, Error *error);
