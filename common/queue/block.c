#include "common/queue/block.h"

#include "common/base/crc32c.h"
#include "common/json/document.h"

enum {
    VERSION_OFFSET = 3,
    SIZE_OFFSET = 4,
    PAYLOAD_CRC_OFFSET = 8,
    HEADER_CRC_OFFSET = 12,
};
static const uint8_t MAGIC[] = {'P', 'L', 'Q'};

static void store_u32(uint8_t *at, uint32_t value)
{
    memcpy(at, &value, sizeof value);
}

void block_seal(uint8_t *block, size_t size)
{
    memcpy(block, MAGIC, sizeof MAGIC);
    block[VERSION_OFFSET] = QUEUE_FORMAT_VERSION;
    store_u32(block + SIZE_OFFSET, (uint32_t)(size - BLOCK_HEADER_SIZE));
    store_u32(block + PAYLOAD_CRC_OFFSET, crc32c(0, block + BLOCK_HEADER_SIZE, size - BLOCK_HEADER_SIZE));
    store_u32(block + HEADER_CRC_OFFSET, crc32c(0, block, HEADER_CRC_OFFSET));
}

bool block_measure(const uint8_t *header, size_t *size, Error *error)
{
    if (memcmp(header, MAGIC, sizeof MAGIC) != 0 ||
        load_u32(header + HEADER_CRC_OFFSET) != crc32c(0, header, HEADER_CRC_OFFSET))
        return error_set(error, ERROR_CORRUPT, NULL, "a queue block has a damaged header");
    if (header[VERSION_OFFSET] > QUEUE_FORMAT_VERSION)
        return format_too_new(error, "a queue block", header[VERSION_OFFSET], QUEUE_FORMAT_VERSION);
    *size = BLOCK_HEADER_SIZE + (size_t)load_u32(header + SIZE_OFFSET);
    return true;
}

bool block_check(const uint8_t *block, size_t size, Error *error)
{
    size_t stated = 0;
    if (size >= BLOCK_HEADER_SIZE && !block_measure(block, &stated, error))
        return false;
    if (size < BLOCK_HEADER_SIZE || stated != size)
        return error_set(error, ERROR_CORRUPT, NULL, "a queue block has the wrong size");
    return load_u32(block + PAYLOAD_CRC_OFFSET) == crc32c(0, block + BLOCK_HEADER_SIZE, size - BLOCK_HEADER_SIZE) ||
           error_set(error, ERROR_CORRUPT, NULL, "a queue block fails its checksum");
}

bool block_read(const File *file, uint64_t offset, uint64_t limit, Buffer *block, Error *error)
{
    /* Live commits make small blocks, and one read fetches those whole. */
    enum {
        FIRST_READ = 2048
    };
    const uint64_t available = offset < limit ? limit - offset : 0;
    const size_t first = available < FIRST_READ ? (size_t)available : FIRST_READ;
    size_t size = BLOCK_HEADER_SIZE;
    buffer_clear(block);
    if (first >= BLOCK_HEADER_SIZE && !(file_read_exact(file, buffer_reserve(block, first), first, offset, error) &&
                                        block_measure(block->data, &size, error)))
        return false;
    if (size > available)
        return error_set(error, ERROR_CORRUPT, NULL, "a queue block is cut short");
    if (size > first &&
        !file_read_exact(file, buffer_reserve(block, size) + first, size - first, offset + first, error))
        return false;
    block->size = size;
    return true;
}
