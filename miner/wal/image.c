#include "miner/wal/image.h"

#include "dict/tuple/pglz.h"

#include <lz4.h>
#include <zstd.h>

static bool expand(const WalVersion *version, const WalBlock *block, uint8_t *page, size_t size)
{
    const WalBytes image = block->image;
    if (block->image_flags & version->image_pglz)
        return pglz_expand(image.data, image.size, page, size);
    if (block->image_flags & version->image_lz4)
        return LZ4_decompress_safe((const char *)image.data, (char *)page, (int)image.size, (int)size) == (int)size;
    if (block->image_flags & version->image_zstd)
        return ZSTD_decompress(page, size, image.data, image.size) == size;
    memcpy(page, image.data, size);
    return true;
}

bool wal_image_restore(const WalRecord *record, const WalBlock *block, uint8_t page[WAL_PAGE_SIZE], Error *error)
{
    const size_t size = WAL_PAGE_SIZE - block->hole_size;
    if (!expand(record->version, block, page, size))
        return wal_record_malformed(record, "compressed page image", error);
    uint8_t *hole = page + block->hole_offset;
    memmove(hole + block->hole_size, hole, size - block->hole_offset);
    memset(hole, 0, block->hole_size);
    return true;
}
