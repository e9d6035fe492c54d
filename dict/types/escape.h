/* Strings inside documents. Bytes past ASCII pass as they are, since the text is still in the database's encoding. */
#pragma once

#include "common/base/buffer.h"

/* In double quotes, escaped as jsonb prints it. */
void escape_json(Buffer *out, const uint8_t *bytes, size_t size);
/* In single quotes, with those and backslashes doubled. */
void escape_lexeme(Buffer *out, const uint8_t *bytes, size_t size);
/* In double quotes, with a backslash before those and before backslashes. */
void escape_hstore(Buffer *out, const uint8_t *bytes, size_t size);
