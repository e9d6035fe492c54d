/* Which top-level transaction each subtransaction belongs to. Consecutive ids of one transaction make one run, so a
 * loop that opens millions of subtransactions costs a few bytes. A zeroed Subxids is empty. */
#pragma once

#include "common/base/map.h"

typedef struct {
    uint32_t first;
    uint32_t count;
    uint32_t top;
} SubxidRun;

typedef struct {
    SubxidRun *runs; /* by first */
    size_t count;
    size_t capacity;
} Subxids;

void subxids_add(Subxids *subxids, uint32_t xid, uint32_t top);
/* xid itself, unless it is a known subtransaction. */
uint32_t subxids_top(const Subxids *subxids, uint32_t xid);
/* Drops the runs whose top is no key of the map. */
void subxids_prune(Subxids *subxids, const Map *tops);
void subxids_free(Subxids *subxids);
