/* The shadow: every tuple of each tracked file by its place there, changed as records are read, commit or not. Its job
 * is to turn a heap record, which names a place, into an old and a new row. */
#pragma once

#include "dict/catalog/database.h"

typedef struct {
    uint32_t xmin;
    uint32_t xmax;
    uint16_t infomask;
    Datum tuple; /* in a record's form */
} Slot;

enum {
    INFOMASK_KEY_SHARE_LOCK = 0x0010,
    INFOMASK_EXCLUSIVE_LOCK = 0x0040,
    INFOMASK_LOCK_ONLY = 0x0080,
    INFOMASK_XMIN_COMMITTED = 0x0100,
    INFOMASK_XMIN_INVALID = 0x0200,
    INFOMASK_XMAX_COMMITTED = 0x0400,
    INFOMASK_XMAX_INVALID = 0x0800,
    INFOMASK_XMAX_IS_MULTI = 0x1000,
};

/* Replaces a block's slots with the page's tuples; NULL empties it. A malformed page is marked, not refused: one that
 * was torn while it was copied is mended by a later image. */
void shadow_set_page(Database *database, TrackedFile file, uint32_t block, const uint8_t *page);
void shadow_drop_file(Database *database, CatalogFile file);

/* Sets the buffers to the row before and after the record; either may be left empty. */
void shadow_change(Database *database, TrackedFile file, const HeapChange *change, Buffer *old_row, Buffer *new_row);

Scan shadow_scan(const Database *database, CatalogFile file);
/* The slot's tuple is copied into `copy`. One of a page that is still marked as malformed has none. */
bool shadow_next(Database *database, Scan *scan, Buffer *copy, Slot *slot);
