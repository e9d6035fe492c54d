/* Page images: a data page as it is after the record's change, without its hole, and perhaps compressed. */
#pragma once

#include "miner/wal/record.h"

static inline bool wal_image_is_compressed(const WalVersion *version, const WalBlock *block)
{
    return block->image_flags & (version->image_pglz | version->image_lz4 | version->image_zstd);
}

/* block must have an image. */
MUST_CHECK bool wal_image_restore(const WalRecord *record, const WalBlock *block, uint8_t page[WAL_PAGE_SIZE],
                                  Error *error);
