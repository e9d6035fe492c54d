/* Memory with one lifetime, freed in bulk. A zeroed Arena is empty and valid; it starts small and doubles. */
#pragma once

#include "common/base/memory.h"

#include <stdint.h>

typedef struct ArenaChunk ArenaChunk;

typedef struct {
    ArenaChunk *chunks;
    uint8_t *next;
    size_t left;
    size_t reserved; /* bytes taken from the heap */
} Arena;

/* Aligned to 8 bytes, and not zeroed. */
NEVER_NULL void *arena_alloc(Arena *arena, size_t size);
NEVER_NULL void *arena_zeroed(Arena *arena, size_t count, size_t size);
/* A NUL follows the copy. */
NEVER_NULL char *arena_copy(Arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_string(Arena *arena, const char *text);
NEVER_NULL char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Forgets every allocation, and keeps one chunk for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
