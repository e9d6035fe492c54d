/* Bounds-checked reading of outside bytes. Overrun is sticky: read a group of fields, then test `overrun` once, before
 * any of them sizes, indexes or decides anything. Integers are little-endian at any alignment, and 0 after an overrun.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "placer runs on little-endian hosts only");

typedef struct {
    const uint8_t *next;
    size_t left;
    bool overrun;
} Cursor;

/* Unchecked loads, for bytes whose presence is already known. */
static inline uint16_t load_u16(const void *bytes)
{
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.next = bytes, .left = size};
}

/* Borrows size bytes; NULL if they are not all there. */
static inline const uint8_t *cursor_take(Cursor *cursor, size_t size)
{
    if (cursor->overrun || size > cursor->left) {
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->next;
    if (size > 0)
        cursor->next += size;
    cursor->left -= size;
    return bytes;
}

/* For bytes that another processor wrote, which are slow to come by. A prefetch past the end is harmless. */
static inline void cursor_prefetch(const Cursor *cursor)
{
    for (uintptr_t ahead = 1024; ahead < 1024 + 3 * 64; ahead += 64)
        __builtin_prefetch((const void *)((uintptr_t)cursor->next + ahead)); // NOLINT(performance-no-int-to-ptr)
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 1);
    return bytes ? bytes[0] : 0;
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 2);
    return bytes ? load_u16(bytes) : 0;
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 4);
    return bytes ? load_u32(bytes) : 0;
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 8);
    return bytes ? load_u64(bytes) : 0;
}

/* Moves past word if the bytes go on with it. If they do not, that is no overrun. */
static inline bool cursor_accept(Cursor *cursor, const char *word)
{
    const size_t size = strlen(word);
    return cursor->left >= size && memcmp(cursor->next, word, size) == 0 && cursor_take(cursor, size);
}

/* Borrows what buffer_add_string() wrote; "" after an overrun. */
static inline const char *cursor_string(Cursor *cursor)
{
    const size_t size = cursor_u32(cursor);
    const uint8_t *bytes = cursor_take(cursor, size + 1);
    if (bytes && bytes[size] == '\0')
        return (const char *)bytes;
    cursor->overrun = true;
    return "";
}
