/* The inner loop of JSON strings, in one version for each kind of processor. Use print.h, which picks the best. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes that an Escaper may write for a text of this size, whole vectors included. */
#define ESCAPED_ROOM(size) (6 * (size) + 64)

/* Writes the text without quotes, and returns the end. Unless is_utf8, every byte past ASCII is escaped. */
typedef uint8_t *Escaper(uint8_t *out, const uint8_t *text, size_t size, bool is_utf8);

/* Those that this processor can run, fastest first; NULL past the last. */
Escaper *escaper_at(size_t index);
