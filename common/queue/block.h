/* The queue format, version 1: a run of blocks. Integers are little-endian.
 *
 *   block   "PLQ", version u8, payload size u32, CRC-32C of the payload u32, CRC-32C of those 12 bytes u32, payload
 *   payload whole entries: kind u8, body size u32, body
 *
 * docs/output.md has each entry's body. A transaction may span blocks; an entry never does. */
#pragma once

#include "common/io/file.h"

enum {
    QUEUE_FORMAT_VERSION = 1,
    BLOCK_HEADER_SIZE = 16,
    ENTRY_HEADER_SIZE = 5,
    BLOCK_TARGET_SIZE = 128 * 1024, /* small enough to stay in the processor's cache */
};
#define BLOCK_MAX_PAYLOAD UINT32_C(0xFFFFFF00)

/* Fills in the header that precedes size - BLOCK_HEADER_SIZE bytes of payload. */
void block_seal(uint8_t *block, size_t size);
/* Checks a header, and gives the size of its whole block. */
MUST_CHECK bool block_measure(const uint8_t *header, size_t *size, Error *error);
MUST_CHECK bool block_check(const uint8_t *block, size_t size, Error *error);
/* Replaces block's contents with the block at offset, which must end by limit. decoder_feed() checks its payload. */
MUST_CHECK bool block_read(const File *file, uint64_t offset, uint64_t limit, Buffer *block, Error *error);
