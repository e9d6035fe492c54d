/* The header that starts each page of the log. A segment's first page has a longer one. */
#pragma once

#include "miner/wal/record.h"
#include "miner/wal/source.h"

enum {
    WAL_PAGE_HEADER_SIZE = 24,
    WAL_LONG_PAGE_HEADER_SIZE = 40,

    WAL_PAGE_CONTINUES = 0x0001, /* it starts with the rest of a record */
    WAL_PAGE_IS_LONG = 0x0002,
    WAL_PAGE_OVERWRITES = 0x0008, /* the rest of a record was due here, but was lost in a crash */
};

typedef struct {
    uint16_t flags;
    uint32_t remaining; /* of the record that it continues */
} WalPage;

static inline size_t wal_page_header_size(Scn page, uint32_t segment_size)
{
    return (page & (segment_size - 1)) == 0 ? WAL_LONG_PAGE_HEADER_SIZE : WAL_PAGE_HEADER_SIZE;
}

/* Checks the header of the page at scn, in a file of that timeline. The first good header sets *version.
 * Damage is ERROR_CORRUPT, with a message that says only what is wrong. */
MUST_CHECK bool wal_page_check(const uint8_t *header, Scn scn, uint32_t timeline, const LogIdentity *identity,
                               const WalVersion **version, WalPage *page, Error *error);
