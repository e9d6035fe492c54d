#include "miner/wal/page.h"

#include <inttypes.h>

enum {
    KNOWN_FLAGS = 0x000F,
};

static bool check_long_header(const uint8_t *header, const LogIdentity *identity, Error *error)
{
    const uint64_t system_id = load_u64(header + 24);
    const uint32_t segment_size = load_u32(header + 32);
    const uint32_t page_size = load_u32(header + 36);
    if (system_id != identity->system_id)
        return error_set(error, ERROR_CORRUPT, NULL, "it is of cluster %" PRIu64 ", not %" PRIu64, system_id,
                         identity->system_id);
    if (segment_size != identity->segment_size)
        return error_set(error, ERROR_CORRUPT, NULL, "it gives a segment size of %u, not %u", segment_size,
                         identity->segment_size);
    if (page_size == WAL_PAGE_SIZE)
        return true;
    if (__builtin_popcount(page_size) != 1)
        return error_set(error, ERROR_CORRUPT, NULL, "it gives a page size of %u", page_size);
    return error_set(error, ERROR_UNSUPPORTED, "placer needs a server built with the default 8 kB pages.",
                     "cannot read a log with a page size of %u bytes", page_size);
}

static bool check_magic(uint16_t magic, bool in_place, const WalVersion **version, Error *error)
{
    if (!*version) {
        *version = wal_version_of_magic(magic);
        /* Garbage would not hold the page's own address. */
        if (!*version && in_place)
            return wal_version_refuse(magic, error);
    }
    if (!*version || magic != (*version)->page_magic)
        return error_set(error, ERROR_CORRUPT, NULL, "the page's magic number is %04X", magic);
    return true;
}

bool wal_page_check(const uint8_t *header, Scn scn, uint32_t timeline, const LogIdentity *identity,
                    const WalVersion **version, WalPage *page, Error *error)
{
    const uint32_t page_timeline = load_u32(header + 4);
    const Scn address = load_u64(header + 8);
    const bool is_long = wal_page_header_size(scn, identity->segment_size) == WAL_LONG_PAGE_HEADER_SIZE;
    page->flags = load_u16(header + 2);
    page->remaining = load_u32(header + 16);

    if (!check_magic(load_u16(header), address == scn || __builtin_bswap64(address) == scn, version, error))
        return false;
    if (address != scn)
        return error_set(error, ERROR_CORRUPT, NULL, "the page belongs at %s", scn_text(address).text);
    if ((page->flags & ~KNOWN_FLAGS) || is_long != ((page->flags & WAL_PAGE_IS_LONG) != 0))
        return error_set(error, ERROR_CORRUPT, NULL, "the page's flags are %04X", page->flags);
    /* A timeline's first segment begins with pages of its parent. */
    if (page_timeline == 0 || page_timeline > timeline)
        return error_set(error, ERROR_CORRUPT, NULL, "the page is of timeline %u", page_timeline);
    return !is_long || check_long_header(header, identity, error);
}
