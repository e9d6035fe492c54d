/* Stepping through datums that are packed one after another: in a tuple, an array or a range. */
#pragma once

#include "common/base/cursor.h"
#include "dict/types/type.h"

enum {
    VARLENA_HEADER_SIZE = 4,
    TOAST_POINTER_TAG = 18,
    TOAST_POINTER_SIZE = 18,
};

/* The alignment that attalign or typalign names, in bytes. */
static inline size_t alignment_of(char align)
{
    return align == 'i' ? 4 : align == 'd' ? 8 : align == 's' ? 2 : 1;
}

static inline size_t align_up(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

static inline bool bitmap_has(const uint8_t *bitmap, size_t index)
{
    return bitmap[index / 8] >> (index % 8) & 1;
}

/* The size that a varlena's header claims, or 0 if it has no valid header. At least one byte must be left. */
static inline size_t varlena_claimed_size(const uint8_t *bytes, size_t left)
{
    if (bytes[0] == 0x01)
        return left >= 2 && bytes[1] == TOAST_POINTER_TAG ? TOAST_POINTER_SIZE : 0;
    if (bytes[0] & 0x01)
        return bytes[0] >> 1;
    const size_t size = left >= VARLENA_HEADER_SIZE ? load_u32(bytes) >> 2 : 0;
    return size >= VARLENA_HEADER_SIZE ? size : 0;
}

/* Takes the datum at or after *offset in area, and moves *offset past it. False if it is not all there. */
static inline bool field_take(Datum area, size_t *offset, int length, size_t alignment, Datum *field)
{
    size_t at = *offset;
    if (at >= area.size)
        return false;
    /* A varlena with a one-byte header is not aligned. Padding is zeros, and such a header never is. */
    if (length != LENGTH_VARLENA || area.bytes[at] == 0)
        at = align_up(at, alignment);
    if (at >= area.size)
        return false;

    const size_t left = area.size - at;
    size_t size = (size_t)length;
    if (length == LENGTH_VARLENA)
        size = varlena_claimed_size(area.bytes + at, left);
    else if (length == LENGTH_CSTRING)
        size = strnlen((const char *)area.bytes + at, left) + 1;
    if (size == 0 || size > left)
        return false;
    *field = (Datum){area.bytes + at, size};
    *offset = at + size;
    return true;
}

/* The payload of a whole varlena, unless it is compressed or out of line. */
static inline bool varlena_plain_payload(Datum datum, Datum *payload)
{
    const uint8_t first = datum.bytes[0];
    if (first == 0x01 || (first & 0x03) == 0x02)
        return false;
    const size_t header = first & 0x01 ? 1 : VARLENA_HEADER_SIZE;
    *payload = (Datum){datum.bytes + header, datum.size - header};
    return true;
}

/* What follows the first `offset` bytes, which must be there. */
static inline Datum datum_from(Datum datum, size_t offset)
{
    return (Datum){datum.bytes + offset, datum.size - offset};
}
