/* JSON output. It is always valid UTF-8: a byte that is not part of a character becomes \udc80 to \udcff, the escape
 * that Python's "surrogateescape" turns back into that byte. */
#pragma once

#include "common/base/buffer.h"

#include <jansson.h>

/* With its quotes. */
void json_add_string(Buffer *out, const void *text, size_t size);
void json_add_text(Buffer *out, const char *text);
/* Text in an unknown encoding: every byte past ASCII is escaped. */
void json_add_bytes(Buffer *out, const void *bytes, size_t size);
void json_add_tree(Buffer *out, const json_t *tree, bool indented);
/* Indented, on stdout, with a newline. */
void json_print(const json_t *tree);
