/* What a load has done so far, kept on the target in placer.load_step. Each step commits together with its entry, so an
 * interrupted load can carry on; or, if the source's schema has changed meanwhile, take everything back and start over.
 * Marks of stale tables stay until a load ends, and those of what is the target's own for good. */
#pragma once

#include "apply/load/load.h"
#include "common/base/text.h"

typedef enum {
    JOURNAL_PLAN,       /* a checksum of all that the load is to do */
    JOURNAL_STATEMENT,  /* by its place in the archive */
    JOURNAL_TABLE,      /* the load made it; this and the rest go by the source's oid */
    JOURNAL_ROWS,       /* it is loaded */
    JOURNAL_STALE,      /* it must be loaded, and its rows on the target may go */
    JOURNAL_APPENDED,   /* it was loaded beside other rows */
    JOURNAL_OWN_LAYOUT, /* its columns differ from the source's on purpose */
} JournalKind;

/* Reads it. *resumes tells whether it is of an interrupted load that had this very plan. */
MUST_CHECK bool journal_read(Load *load, bool *resumes, Error *error);
/* As of journal_read(). */
bool journal_has(const Load *load, JournalKind kind, uint32_t number);
/* The statement that adds an entry, to run with the step itself. undo may be NULL. */
const char *journal_entry(Carrier *carrier, JournalKind kind, uint32_t number, const char *undo);
void journal_set_undo(Load *load, JournalKind kind, uint32_t number, const char *undo);
/* Takes back what an interrupted load made. An extension would take its tables along, whoever has filled them. */
void journal_undo(Load *load, bool keeps_extensions);
void journal_begin(Load *load);
void journal_end(Load *load);
