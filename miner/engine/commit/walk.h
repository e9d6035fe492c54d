/* The changes that a commit makes good, in log order: those of its top-level transaction and of the subtransactions
 * that its record lists. */
#pragma once

#include "miner/engine/open/open_set.h"
#include "miner/wal/outcome.h"

typedef struct {
    SpoolReader reader;
    Change change; /* its next; the kind is 0 at its end */
    bool is_used;  /* that change has been handed out */
} WalkPart;

/* A zeroed Walk has nothing to read. It can be begun again and again. */
typedef struct {
    const WalOutcome *commit;
    WalkPart *parts; /* more than one only for a transaction that began before mining did */
    size_t count;
    size_t capacity;
    uint32_t last_xid;
    bool last_commits;
} Walk;

/* Whether the changes of this xid commit with the record. */
bool commit_includes(const WalOutcome *commit, uint32_t xid);

void walk_begin(Walk *walk, const OpenSet *set, const WalOutcome *commit);
/* Starts `ahead` just after the change that `walk` last gave, which stays valid. */
void walk_fork(const Walk *walk, Walk *ahead);
/* *change is NULL at the end, and is borrowed until the next call. */
MUST_CHECK bool walk_next(Walk *walk, const Change **change, Error *error);
void walk_end(Walk *walk);
void walk_free(Walk *walk);
