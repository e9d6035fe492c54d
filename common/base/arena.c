#include "common/base/arena.h"

#include "common/base/buffer.h"

#include <stdlib.h>

enum {
    FIRST_CHUNK_SIZE = 512,
    LARGEST_CHUNK_SIZE = 1024 * 1024,
};

struct ArenaChunk {
    ArenaChunk *older;
    size_t size;
    uint8_t bytes[];
};

static void add_chunk(Arena *arena, size_t needed)
{
    size_t size = arena->reserved < FIRST_CHUNK_SIZE ? FIRST_CHUNK_SIZE : arena->reserved;
    if (size > LARGEST_CHUNK_SIZE)
        size = LARGEST_CHUNK_SIZE;
    if (size < needed)
        size = needed;
    ArenaChunk *chunk = memory_alloc(sizeof *chunk + size);
    chunk->older = arena->chunks;
    chunk->size = size;
    *arena = (Arena){.chunks = chunk, .next = chunk->bytes, .left = size, .reserved = arena->reserved + size};
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!arena->chunks || size > arena->left)
        add_chunk(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size)
{
    return memset(arena_alloc(arena, count * size), 0, count * size);
}

char *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_format(Arena *arena, const char *format, ...)
{
    Buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    char *copy = arena_copy(arena, text.data, text.size);
    buffer_free(&text);
    return copy;
}

static void free_chunks(ArenaChunk *chunk)
{
    while (chunk) {
        ArenaChunk *older = chunk->older;
        free(chunk);
        chunk = older;
    }
}

void arena_reset(Arena *arena)
{
    ArenaChunk *kept = arena->chunks;
    if (!kept || kept->size > LARGEST_CHUNK_SIZE) {
        arena_free(arena);
        return;
    }
    free_chunks(kept->older);
    kept->older = NULL;
    *arena = (Arena){.chunks = kept, .next = kept->bytes, .left = kept->size, .reserved = kept->size};
}

void arena_free(Arena *arena)
{
    free_chunks(arena->chunks);
    *arena = (Arena){0};
}
