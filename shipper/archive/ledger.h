/* What this process has learnt of archived segments, so that a bad file is not sent again until it changes. */
#pragma once

#include "common/base/map.h"
#include "common/wal/segment.h"

typedef struct {
    SegmentId id;
    int64_t changed; /* the file's ctime in nanoseconds, when the rest was learnt */
    uint64_t size;
    int64_t seen_at;       /* when it was first seen so */
    bool judged;           /* the receiver has it, or `fault` says why not */
    bool compared;         /* with a copy that the receiver had, which is all that `fault` is about */
    bool needs_confirming; /* by the source, whichever file has this name */
    Error *fault;
    int sends;
    int64_t sent_at;
    int64_t fetched_at; /* when it was last looked for outside the folder */
    Error *fetch_fault;
} LedgerEntry;

/* A zeroed Ledger is empty. */
typedef struct {
    Map entries;
} Ledger;

LedgerEntry *ledger_entry(Ledger *ledger, SegmentId id);
/* Forgets what was learnt of the file if it has changed since. False if it is not there. */
bool ledger_examine(LedgerEntry *entry, const char *path);
/* Whether the file has been left alone so long that a fault in it is not just a copy under way. */
bool ledger_is_settled(const LedgerEntry *entry);
/* Keeps a copy of the fault in *slot, or with a kind of 0 clears it. */
void ledger_keep(Error **slot, const Error *fault);
void ledger_forget_before(Ledger *ledger, Scn scn);
void ledger_free(Ledger *ledger);
