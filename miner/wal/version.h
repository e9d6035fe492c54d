/* Everything in the log that differs between the supported major versions of PostgreSQL. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

typedef struct {
    int major;
    uint16_t page_magic;
    /* Page image flags; 0 where the version lacks the method. */
    uint8_t image_pglz;
    uint8_t image_lz4;
    uint8_t image_zstd;
    uint8_t dropped_statistics_size; /* of one item in a commit or abort record */
    uint8_t prepare_header_size;
    uint8_t prepare_gid_length_at;
} WalVersion;

/* NULL if no supported version has this magic. */
const WalVersion *wal_version_of_magic(uint16_t magic);
/* ERROR_UNSUPPORTED that says whether the magic is an older version's, a newer one's or another byte order's. */
bool wal_version_refuse(uint16_t magic, Error *error);
