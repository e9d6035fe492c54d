/* The early list: catalog rows of transactions that were still open at the end of a build. The log's reader never saw
 * those changes, so they wait here for the commit. */
#pragma once

#include "dict/load/xact.h"

typedef struct {
    uint32_t top;
    const void *subxids; /* at any alignment */
    size_t subxid_count;
} XidSet;

/* The top xid comes after the others. */
uint32_t xid_set_at(const XidSet *set, size_t index);

void early_read(Database *database);
void early_add(Database *database, uint64_t number, Catalog catalog, Verdict verdict, Datum tuple);

/* One of the rows has no bytes. Deletions come first. */
typedef void EarlyChange(void *context, Database *database, Catalog catalog, Datum old_row, Datum new_row);
void early_commit(Database *database, const XidSet *xids, EarlyChange *apply, void *context);
/* Drops the list if all of its transactions have ended. */
void early_expire(Database *database, uint32_t oldest_running_xid);
