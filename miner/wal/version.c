#include "miner/wal/version.h"

#include <stddef.h>

/* clang-format off */
static const WalVersion VERSIONS[] = {
    /* major  magic   pglz  lz4   zstd  statistics  prepare  gid */
    {  14,    0xD10D, 0x02, 0,    0,    0,          64,      46},
    {  15,    0xD110, 0x04, 0x08, 0x10, 12,         72,      54},
    {  16,    0xD113, 0x04, 0x08, 0x10, 12,         72,      54},
    {  17,    0xD116, 0x04, 0x08, 0x10, 12,         72,      54},
    {  18,    0xD118, 0x04, 0x08, 0x10, 16,         72,      54},
};
/* clang-format on */

const WalVersion *wal_version_of_magic(uint16_t magic)
{
    for (size_t i = 0; i < LENGTH_OF(VERSIONS); i++) {
        if (VERSIONS[i].page_magic == magic)
            return &VERSIONS[i];
    }
    return NULL;
}

bool wal_version_refuse(uint16_t magic, Error *error)
{
    const WalVersion *oldest = &VERSIONS[0];
    const WalVersion *newest = &VERSIONS[LENGTH_OF(VERSIONS) - 1];
    if (wal_version_of_magic(__builtin_bswap16(magic)))
        return error_set(error, ERROR_UNSUPPORTED, "placer reads the logs of little-endian servers only.",
                         "cannot read a log that was written in big-endian byte order");
    if (magic > newest->page_magic)
        return error_set(error, ERROR_UNSUPPORTED, "Upgrade placer to a release that supports the server's version.",
                         "cannot read the log of a PostgreSQL newer than %d (page magic %04X)", newest->major, magic);
    error_set(error, ERROR_UNSUPPORTED, NULL, "cannot read the log of %s (page magic %04X)",
              magic < oldest->page_magic ? "an older PostgreSQL" : "a development version of PostgreSQL", magic);
    return error_hint(error, "placer supports PostgreSQL %d to %d.", oldest->major, newest->major);
}
