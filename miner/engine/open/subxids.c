#include "miner/engine/open/subxids.h"

#include "common/base/memory.h"
#include "miner/engine/xid.h"

#include <stdlib.h>
#include <string.h>

/* The number of runs that start at or before xid. */
static size_t runs_through(const Subxids *subxids, uint32_t xid)
{
    size_t low = 0;
    size_t high = subxids->count;
    if (high == 0 || !xid_precedes(xid, subxids->runs[high - 1].first))
        return high;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (xid_precedes(xid, subxids->runs[middle].first))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void subxids_add(Subxids *subxids, uint32_t xid, uint32_t top)
{
    const size_t at = runs_through(subxids, xid);
    if (at > 0) {
        SubxidRun *before = &subxids->runs[at - 1];
        if (xid - before->first < before->count)
            return;
        if (before->top == top && xid - before->first == before->count) {
            before->count++;
            return;
        }
    }
    subxids->runs = memory_grow(subxids->runs, &subxids->capacity, subxids->count + 1, sizeof *subxids->runs);
    memmove(&subxids->runs[at + 1], &subxids->runs[at], (subxids->count - at) * sizeof *subxids->runs);
    subxids->runs[at] = (SubxidRun){.first = xid, .count = 1, .top = top};
    subxids->count++;
}

uint32_t subxids_top(const Subxids *subxids, uint32_t xid)
{
    const size_t at = runs_through(subxids, xid);
    if (at == 0)
        return xid;
    const SubxidRun *run = &subxids->runs[at - 1];
    return xid - run->first < run->count ? run->top : xid;
}

void subxids_prune(Subxids *subxids, const Map *tops)
{
    size_t kept = 0;
    for (size_t at = 0; at < subxids->count; at++) {
        if (map_get(tops, subxids->runs[at].top))
            subxids->runs[kept++] = subxids->runs[at];
    }
    subxids->count = kept;
    if (kept == 0)
        subxids_free(subxids);
}

void subxids_free(Subxids *subxids)
{
    free(subxids->runs);
    *subxids = (Subxids){0};
}
