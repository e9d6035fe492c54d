/* PostgreSQL's text as the JSON of a Kafka Connect value. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"

typedef struct {
    Buffer *out;
    int scale;      /* of a decimal with a fixed one; digits of a second */
    Buffer bytes;   /* scratch for one converter */
    Buffer element; /* scratch for an array */
} Conversion;

/* Returns false if the Connect type cannot hold the value. What it has appended is then to be dropped. */
typedef bool Converter(Cursor text, Conversion *conversion);

/* numbers.c */
Converter convert_boolean, convert_integer, convert_float, convert_decimal, convert_variable_decimal,
    convert_decimal_to_string, convert_decimal_to_float, convert_bits;
/* times.c */
Converter convert_date, convert_time, convert_timestamp, convert_zoned_time, convert_zoned_timestamp, convert_interval;
/* strings.c */
Converter convert_string;
/* structures.c */
Converter convert_bytea, convert_hstore, convert_point, convert_geometry, convert_vector, convert_sparse_vector;
bool convert_array(Cursor text, Converter *convert_element, char delimiter, Conversion *conversion);

/* As a JSON string, which is how Connect writes bytes. */
void base64_add(Buffer *out, const void *bytes, size_t size);

static inline bool text_is(Cursor text, const char *word)
{
    return cursor_accept(&text, word) && text.left == 0;
}

/* Takes what comes before the first of the stop characters, or before the end. */
static inline Cursor text_until(Cursor *text, const char *stops)
{
    size_t size = 0;
    while (size < text->left && !strchr(stops, text->next[size]))
        size++;
    return cursor_over(cursor_take(text, size), size);
}

static inline bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool text_has_digit(const Cursor *text)
{
    return !text->overrun && text->left > 0 && is_digit(*text->next);
}
