/* Text as people type and read it. */
#pragma once

#include "common/base/buffer.h"

typedef struct {
    char text[32];
} ShortText;

bool text_equal(const char *left, const char *right); /* NULL equals only NULL */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* The number of edits between two words, letter case aside, for suggesting a spelling. */
size_t text_distance(const char *left, const char *right);

bool text_parse_u64(const char *text, uint64_t *value);
bool text_parse_bool(const char *text, bool *value);     /* on, yes, true, 1 and their opposites */
bool text_parse_size(const char *text, uint64_t *bytes); /* 512, 64kB, 256MB, 1.5GB, 2TB */
bool text_parse_duration(const char *text, int64_t *ms); /* 500ms, 30s, 10min, 72h, 7d; 0 or off */

ShortText size_text(uint64_t bytes); /* 1.5 GB */
ShortText duration_text(int64_t ms); /* 3 min */

/* For a terminal or a log: control characters and bytes that are not UTF-8 become \xNN. */
void text_add_printable(Buffer *out, const char *text);

/* The length of the valid UTF-8 character at bytes, or 0. size must be at least 1. */
size_t utf8_character_size(const uint8_t *bytes, size_t size);
bool utf8_is_valid(const void *bytes, size_t size);
