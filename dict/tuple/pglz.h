/* PostgreSQL's own compression, as in values and page images. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False unless the input, all of it, gives exactly output_size bytes. */
bool pglz_expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size);
