/* What the writer knows that its store holds: for each run of a few dozen keys, their number and the sum of their
 * checksums. A key that damage has hidden has no checksum to fail, but its run no longer adds up. A zeroed Tally is
 * empty. */
#pragma once

#include "dict/store/key.h"

#include <stdbool.h>

typedef struct {
    Key first; /* it covers the keys from here up to the next run's first */
    uint64_t count;
    uint64_t sum;
    int64_t checked_ms; /* when the store was last seen to agree */
} KeyRun;

typedef struct {
    KeyRun *runs;
    size_t count;
    size_t capacity;
} Tally;

/* Begins one that covers the keys from `first` on, which must then be appended in order. */
Tally tally_from(const Key *first);
void tally_append(Tally *tally, const Key *key, uint32_t checksum);
void tally_free(Tally *tally);

/* The index of the run that covers the key. */
size_t tally_find(const Tally *tally, const Key *key);
/* If a recount of that run agrees with it, the recount takes its place. That splits a run that has grown, and ends one
 * that is empty. */
bool tally_confirm(Tally *tally, size_t index, const Tally *recount);
