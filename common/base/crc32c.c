#include "common/base/crc32c.h"

#include "common/base/cursor.h"

#include <isa-l/crc.h>

enum {
    LARGEST_CALL = 1 << 30, /* ISA-L takes an int */
    RECORD_HEADER_SIZE = 24,
    RECORD_CHECKED_HEADER_SIZE = 20,
};

#ifdef __x86_64__
#include <nmmintrin.h>

/* Most WAL records are shorter than this, and too short to repay the set-up of ISA-L's parallel streams. */
enum {
    SHORT_INPUT = 256
};

__attribute__((target("sse4.2"))) static inline uint32_t crc_short(uint32_t crc, const uint8_t *next, size_t size)
{
    uint64_t wide = crc;
    for (; size >= 32; size -= 32, next += 32) {
        wide = _mm_crc32_u64(_mm_crc32_u64(wide, load_u64(next)), load_u64(next + 8));
        wide = _mm_crc32_u64(_mm_crc32_u64(wide, load_u64(next + 16)), load_u64(next + 24));
    }
    for (; size >= 8; size -= 8, next += 8)
        wide = _mm_crc32_u64(wide, load_u64(next));
    crc = (uint32_t)wide;
    if (size & 4) {
        crc = _mm_crc32_u32(crc, load_u32(next));
        next += 4;
    }
    if (size & 2) {
        crc = _mm_crc32_u16(crc, load_u16(next));
        next += 2;
    }
    return size & 1 ? _mm_crc32_u8(crc, *next) : crc;
}

__attribute__((target("sse4.2"))) static uint32_t crc_short_record(const uint8_t *record, size_t size)
{
    const uint32_t body = crc_short(UINT32_MAX, record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);
    return ~crc_short(body, record, RECORD_CHECKED_HEADER_SIZE);
}
#endif

uint32_t crc32c(uint32_t crc, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    crc = ~crc;
#ifdef __x86_64__
    if (size < SHORT_INPUT && __builtin_cpu_supports("sse4.2"))
        return ~crc_short(crc, next, size);
#endif
    while (size > 0) {
        const size_t part = size < LARGEST_CALL ? size : LARGEST_CALL;
        crc = crc32_iscsi((uint8_t *)next, (int)part, crc);
        next += part;
        size -= part;
    }
    return ~crc;
}

uint32_t crc32c_of_record(const uint8_t *record, size_t size)
{
#ifdef __x86_64__
    if (size < SHORT_INPUT && __builtin_cpu_supports("sse4.2"))
        return crc_short_record(record, size);
#endif
    return crc32c(crc32c(0, record + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE), record,
                  RECORD_CHECKED_HEADER_SIZE);
}
