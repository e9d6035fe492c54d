/* The transactions that have begun and not ended, within one memory limit.
 *
 * A subtransaction's changes go to its top-level transaction, and stay there if it aborts: the commit says which
 * count. One that began before mining did has an unknown parent, so it is held as a transaction of its own. */
#pragma once

#include "common/base/clock.h"
#include "common/io/folder.h"
#include "miner/engine/open/spool.h"
#include "miner/engine/open/subxids.h"

typedef struct OpenTransaction {
    uint32_t xid;
    uint32_t database; /* 0 until it changes a captured one */
    Scn first_scn;
    Timestamp first_time;
    uint64_t changes;
    Scn prepared_at; /* 0 unless it is prepared */
    char *gid;
    bool drops_rows; /* it is older than the fence, or is to be skipped */
    Buffer tags;     /* see commit/books.h */
    Spool spool;
    struct OpenTransaction *next_spare;
} OpenTransaction;

/* Zero it, and set the first three members. */
typedef struct {
    const char *folder;
    bool writes_folder; /* otherwise it spills to scratch files */
    uint64_t memory_limit;

    Map by_xid;
    Subxids subxids;
    size_t subxids_after_pruning;
    uint64_t memory_bytes;
    uint64_t spilled_bytes;
    bool has_new_files;
    NameList ended_files; /* paths that the last saved state still names */
    OpenTransaction *spares;
    size_t spare_count;
} OpenSet;

/* Leaves the spill files. */
void open_set_free(OpenSet *set);

static inline OpenTransaction *open_set_find(const OpenSet *set, uint32_t xid)
{
    return map_get(&set->by_xid, xid);
}

/* The transaction that holds this xid's changes. If it is new, it starts at that SCN and time. */
OpenTransaction *open_set_holder(OpenSet *set, uint32_t xid, Scn scn, Timestamp time);
void open_set_add_subxid(OpenSet *set, uint32_t xid, const OpenTransaction *top);
MUST_CHECK bool open_set_add(OpenSet *set, OpenTransaction *transaction, const Change *change, Error *error);

void open_set_end(OpenSet *set, OpenTransaction *transaction);
typedef bool OpenTest(const OpenTransaction *transaction, const void *context);
/* Ends every transaction that passes the test. */
void open_set_end_where(OpenSet *set, OpenTest *test, const void *context);

/* As miner_save(), miner_saved() and miner_restore(). An overrun is left in the cursor. */
MUST_CHECK bool open_set_save(OpenSet *set, Buffer *state, Error *error);
MUST_CHECK bool open_set_saved(OpenSet *set, Error *error);
MUST_CHECK bool open_set_restore(OpenSet *set, Cursor *state, Error *error);

/* For open_save.c. */
Path open_set_spill_path(const OpenSet *set, const OpenTransaction *transaction);
MUST_CHECK bool open_set_spill(OpenSet *set, OpenTransaction *transaction, Error *error);
