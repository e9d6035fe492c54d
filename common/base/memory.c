#include "common/base/memory.h"

#include "common/base/buffer.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        fputs("error: out of memory\nhint: Lower memory_limit, or give this host more memory.\n", stderr);
        _exit(1);
    }
    return memory;
}

void *memory_alloc(size_t size)
{
    return or_exit(malloc(size ? size : 1));
}

void *memory_zeroed(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return or_exit(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *memory_copy(const void *bytes, size_t size)
{
    void *copy = memory_alloc(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    const size_t doubled = *capacity < 4 ? 8 : *capacity * 2;
    *capacity = needed > doubled ? needed : doubled;
    return memory_resize(items, *capacity, item_size);
}

char *string_copy(const char *text)
{
    return string_copy_sized(text, strlen(text));
}

char *string_copy_sized(const char *text, size_t size)
{
    char *copy = memory_alloc(size + 1);
    if (size > 0)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *string_format(const char *format, ...)
{
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_release(&text);
}

void memory_trim(void)
{
    malloc_trim(0);
}
