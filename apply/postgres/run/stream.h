/* Writes one source transaction as it is read, in bounded memory: for one that is larger than a batch, that changes
 * structure, or that comes from the error queue. The caller opens and commits the target's transaction. */
#pragma once

#include "apply/postgres/run/batch.h"
#include "apply/postgres/run/loaded.h"
#include "apply/postgres/write/writer.h"

typedef struct {
    Writer *writer;
    Loaded *loaded;
    Batch part; /* what has been added and not yet written */
    uint64_t count;
    uint32_t view;        /* the last materialized view that had rows, since any DDL */
    bool has_view;        /* the target has a table for it */
    bool has_copied_view; /* `loaded` has a snapshot that commits with this transaction */
} Stream;

/* Whether an entry cannot go into a batch. A materialized view's row may have the view copied again. */
static inline bool entry_restructures(const Entry *entry)
{
    return entry_is_row(entry->kind)
               ? entry->table->kind == 'm'
               : entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY || entry->kind == ENTRY_DDL;
}

MUST_CHECK bool stream_add(Stream *stream, const Entry *entry, Error *error);
/* Writes what is left. */
MUST_CHECK bool stream_flush(Stream *stream, Error *error);
/* After a rollback. */
MUST_CHECK bool stream_undo(Stream *stream, Error *error);
