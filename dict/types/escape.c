#include "dict/types/escape.h"

#include "common/base/cursor.h"
#include "common/base/digits.h"

static inline bool json_escapes(uint8_t byte)
{
    return byte < ' ' || byte == '"' || byte == '\\';
}

/* The same test on eight bytes at once. */
static inline bool json_escapes_any(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t borrows = (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return (borrows & ~word & ones << 7) != 0;
}

static inline size_t json_plain_size(const uint8_t *bytes, size_t size)
{
    size_t plain = 0;
    while (size - plain >= sizeof(uint64_t) && !json_escapes_any(load_u64(bytes + plain)))
        plain += sizeof(uint64_t);
    while (plain < size && !json_escapes(bytes[plain]))
        plain++;
    return plain;
}

static void add_json_escape(Buffer *out, uint8_t byte)
{
    static const char LETTERS[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    buffer_add_char(out, '\\');
    if (LETTERS[byte]) {
        buffer_add_char(out, LETTERS[byte]);
    } else {
        buffer_add_text(out, "u00");
        buffer_add_hex(out, &byte, 1, HEX_LOWER);
    }
}

/* Keys and most values are too short to repay a search and a call to copy them. */
static inline bool add_short_json(Buffer *out, const uint8_t *bytes, size_t size)
{
    uint8_t *at = buffer_reserve(out, size + 2);
    *at++ = '"';
    for (size_t i = 0; i < size; i++) {
        if (json_escapes(bytes[i]))
            return false;
        *at++ = bytes[i];
    }
    *at = '"';
    out->size += size + 2;
    return true;
}

void escape_json(Buffer *out, const uint8_t *bytes, size_t size)
{
    if (size < sizeof(uint64_t) && add_short_json(out, bytes, size))
        return;
    buffer_add_char(out, '"');
    for (size_t done = 0; done < size; done++) {
        const size_t plain = json_plain_size(bytes + done, size - done);
        buffer_add(out, bytes + done, plain);
        done += plain;
        if (done < size)
            add_json_escape(out, bytes[done]);
    }
    buffer_add_char(out, '"');
}

static void add_quoted(Buffer *out, const uint8_t *bytes, size_t size, uint8_t quote, uint8_t before_quote)
{
    uint8_t *at = buffer_reserve(out, 2 * size + 2);
    *at++ = quote;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == quote)
            *at++ = before_quote;
        else if (bytes[i] == '\\')
            *at++ = '\\';
        *at++ = bytes[i];
    }
    *at++ = quote;
    buffer_extend_to(out, at);
}

void escape_lexeme(Buffer *out, const uint8_t *bytes, size_t size)
{
    add_quoted(out, bytes, size, '\'', '\'');
}

void escape_hstore(Buffer *out, const uint8_t *bytes, size_t size)
{
    add_quoted(out, bytes, size, '"', '\\');
}
