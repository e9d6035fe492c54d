#include "dict/types/container/quote.h"

#include <strings.h>

enum {
    IN_ARRAY = 1,
    IN_RECORD = 2,
    IN_RANGE = 4,
    IN_ANY = IN_ARRAY | IN_RECORD | IN_RANGE,
};

/* Where each character calls for quotes. */
static const uint8_t SPECIAL[256] = {
    ['"'] = IN_ANY,
    ['\\'] = IN_ANY,
    [' '] = IN_ANY,
    ['\t'] = IN_ANY,
    ['\n'] = IN_ANY,
    ['\r'] = IN_ANY,
    ['\v'] = IN_ANY,
    ['\f'] = IN_ANY,
    ['{'] = IN_ARRAY,
    ['}'] = IN_ARRAY,
    ['('] = IN_RECORD | IN_RANGE,
    [')'] = IN_RECORD | IN_RANGE,
    [','] = IN_RECORD | IN_RANGE,
    ['['] = IN_RANGE,
    [']'] = IN_RANGE,
};

static bool is_escaped(uint8_t byte)
{
    return byte == '"' || byte == '\\';
}

static bool needs_quotes(const Buffer *out, size_t start, unsigned container, char delimiter)
{
    for (size_t i = start; i < out->size; i++) {
        if (SPECIAL[out->data[i]] & container || out->data[i] == (uint8_t)delimiter)
            return true;
    }
    return start == out->size;
}

/* Arrays put a backslash before a quote or a backslash; the others double it. */
static bool add_quotes(Renderer *renderer, Buffer *out, size_t start, bool doubling)
{
    size_t extra = 2;
    for (size_t i = start; i < out->size; i++)
        extra += is_escaped(out->data[i]);
    if (!render_has_room(renderer, out, extra))
        return false;

    uint8_t *to = buffer_reserve(out, extra) + extra;
    *--to = '"';
    for (size_t i = out->size; i-- > start;) {
        const uint8_t byte = out->data[i];
        *--to = byte;
        if (is_escaped(byte))
            *--to = doubling ? byte : '\\';
    }
    *--to = '"';
    out->size += extra;
    return true;
}

bool quote_array_element(Renderer *renderer, Buffer *out, size_t start, char delimiter)
{
    const bool spells_null = out->size - start == 4 && strncasecmp((const char *)out->data + start, "null", 4) == 0;
    return !(spells_null || needs_quotes(out, start, IN_ARRAY, delimiter)) || add_quotes(renderer, out, start, false);
}

bool quote_record_field(Renderer *renderer, Buffer *out, size_t start)
{
    return !needs_quotes(out, start, IN_RECORD, ',') || add_quotes(renderer, out, start, true);
}

bool quote_range_bound(Renderer *renderer, Buffer *out, size_t start)
{
    return !needs_quotes(out, start, IN_RANGE, ',') || add_quotes(renderer, out, start, true);
}
