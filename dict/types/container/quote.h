/* Quoting a container's member in place, once its text has been appended. */
#pragma once

#include "dict/types/codec.h"

/* Each of these takes the text from offset start on, and fails only if it would grow too large. */
bool quote_array_element(Renderer *renderer, Buffer *out, size_t start, char delimiter);
bool quote_record_field(Renderer *renderer, Buffer *out, size_t start);
bool quote_range_bound(Renderer *renderer, Buffer *out, size_t start);
