#include "common/base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_grow(Buffer *buffer, size_t extra)
{
    /* The spare byte is for buffer_text()'s NUL. */
    const size_t needed = buffer->size + extra + 1;
    buffer->data = memory_grow(buffer->data, &buffer->capacity, needed < 64 ? 64 : needed, 1);
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_add_string(Buffer *buffer, const char *text)
{
    const size_t size = strlen(text);
    buffer_add_u32(buffer, (uint32_t)size);
    buffer_add(buffer, text, size + 1);
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_vformat(Buffer *buffer, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = (char *)buffer_reserve(buffer, 0);
    const size_t room = buffer->capacity - buffer->size;
    const int size = vsnprintf(end, room, format, arguments);
    if (size > 0) {
        if ((size_t)size >= room)
            vsnprintf((char *)buffer_reserve(buffer, (size_t)size), (size_t)size + 1, format, again);
        buffer->size += (size_t)size;
    }
    va_end(again);
}

const char *buffer_text(Buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return (const char *)buffer->data;
}

char *buffer_release(Buffer *buffer)
{
    buffer_text(buffer);
    char *text = (char *)buffer->data;
    *buffer = (Buffer){0};
    return text;
}
