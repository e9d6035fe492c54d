/* Reads one queue file from its start, for what it holds and how much of it is sound. */
#pragma once

#include "common/queue/entry.h"
#include "common/queue/head.h"

typedef struct {
    QueueEnd whole;   /* after the last block that ends between transactions */
    Transaction last; /* the transaction that ends there, without its strings */
    uint64_t highest_xid;
} QueueScan;

/* Reads `size` bytes, or with UINT64_MAX all, but stops before the first block that has a commit past `through`. After
 * a failure *scan describes what came before it. */
MUST_CHECK bool queue_scan_file(const char *home, Scn name, uint64_t size, Scn through, QueueScan *scan, Error *error);
