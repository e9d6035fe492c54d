/* Allocation that never returns NULL. Every store survives a crash, so running out of memory ends the process with a
 * message. Sizes that come from outside must be checked against a limit first. Release with free(). */
#pragma once

#include "common/base/error.h"

#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *memory_alloc(size_t size);
NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *memory, size_t count, size_t size);
NEVER_NULL void *memory_copy(const void *bytes, size_t size);
/* Makes room in a growing array for at least `needed` items, and returns the array. */
NEVER_NULL void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_copy_sized(const char *text, size_t size);
NEVER_NULL char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* Gives freed memory back to the system, before work of another shape that could not reuse it. */
void memory_trim(void);
