/* The values that recent writes replaced, each with the SCN of the record that caused it, so that the store can be
 * taken back to a timeline's fork. The log lives in the store itself, and its oldest part goes when it grows. */
#pragma once

#include "common/base/scn.h"
#include "dict/store/store.h"

typedef struct {
    uint64_t first; /* the numbers of the stored runs */
    uint64_t next;
    uint64_t size;
    Scn floor; /* the earliest fork that it can go back to */
} UndoExtent;

typedef struct {
    Store *store;
    Scn position;
    UndoExtent extent;
    Buffer pending;
} Undo;

void undo_open(Undo *undo, Store *store);
void undo_close(Undo *undo);

/* Writes from here on belong to the record at scn. A scratch store keeps none. */
void undo_record(Undo *undo, Scn scn);
/* Writes from here on are never taken back. Call it before a commit, too: it stores what is pending. */
void undo_pause(Undo *undo);
/* Gives up everything recorded. A floor other than 0 then replaces that of the last write, as for a new cluster. */
void undo_forget(Undo *undo, Scn floor);
MUST_CHECK bool undo_rewind(Undo *undo, Scn fork, Error *error);
