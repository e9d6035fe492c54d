/* A growing run of bytes. A zeroed Buffer is empty and valid. Integers are written little-endian. */
#pragma once

#include "common/base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);
void buffer_free(Buffer *buffer);

/* Room for `extra` more bytes. Write there, then add what was written to size. Earlier pointers become invalid. */
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->size <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_clear(Buffer *buffer)
{
    buffer->size = 0;
}

static inline void buffer_add(Buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_add_text(Buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(Buffer *buffer, char character)
{
    buffer_add(buffer, &character, 1);
}

static inline void buffer_add_u8(Buffer *buffer, uint8_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_add_u16(Buffer *buffer, uint16_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_add_u32(Buffer *buffer, uint32_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

static inline void buffer_add_u64(Buffer *buffer, uint64_t value)
{
    buffer_add(buffer, &value, sizeof value);
}

/* Overwrites a u32 added earlier, such as a length that was not known yet. */
static inline void buffer_set_u32(Buffer *buffer, size_t offset, uint32_t value)
{
    memcpy(buffer->data + offset, &value, sizeof value);
}

/* A u32 length, the text, and a NUL: what cursor_string() reads. */
void buffer_add_string(Buffer *buffer, const char *text);
void buffer_format(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vformat(Buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* The contents as a C string, valid until the next change. */
NEVER_NULL const char *buffer_text(Buffer *buffer);
/* The contents as a C string that the caller frees. The buffer is left empty. */
NEVER_NULL char *buffer_release(Buffer *buffer);
