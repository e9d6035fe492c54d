#include "apply/debezium/convert.h"
#include "common/base/digits.h"

enum {
    DIGITS_PER_STEP = 9
};

bool convert_boolean(Cursor text, Conversion *conversion)
{
    buffer_add_text(conversion->out, text_is(text, "t") || text_is(text, "1") ? "true" : "false");
    return text.left == 1;
}

static size_t skip_digits(Cursor *text)
{
    size_t count = 0;
    for (; text_has_digit(text); count++)
        cursor_u8(text);
    return count;
}

/* Takes an optional minus and digits, with no leading zero, as JSON demands. */
static bool skip_integer(Cursor *text)
{
    cursor_accept(text, "-");
    return cursor_accept(text, "0") || skip_digits(text) > 0;
}

bool convert_integer(Cursor text, Conversion *conversion)
{
    buffer_add(conversion->out, text.next, text.left);
    return skip_integer(&text) && text.left == 0;
}

static bool is_special(Cursor text)
{
    return text_is(text, "NaN") || text_is(text, "Infinity") || text_is(text, "-Infinity");
}

bool convert_float(Cursor text, Conversion *conversion)
{
    if (is_special(text))
        return convert_string(text, conversion);
    buffer_add(conversion->out, text.next, text.left);
    if (!skip_integer(&text) || (cursor_accept(&text, ".") && skip_digits(&text) == 0))
        return false;
    if ((cursor_accept(&text, "e+") || cursor_accept(&text, "e-")) && skip_digits(&text) == 0)
        return false;
    return text.left == 0;
}

/* number is little-endian, in words of 32 bits. */
static void multiply_and_add(Buffer *number, uint64_t factor, uint64_t carry)
{
    for (size_t at = 0; at < number->size; at += sizeof(uint32_t), carry >>= 32) {
        carry += load_u32(number->data + at) * factor;
        buffer_set_u32(number, at, (uint32_t)carry);
    }
    if (carry != 0)
        buffer_add_u32(number, (uint32_t)carry);
}

/* Reads a numeric, or money such as -$1,234.50, as an integer and the count of its digits that follow the point. */
static bool read_unscaled(Cursor text, Buffer *number, int *scale)
{
    uint64_t pending = 0;
    size_t pending_count = 0;
    bool past_point = false;
    buffer_clear(number);
    while (text.left > 0) {
        const uint8_t byte = cursor_u8(&text);
        past_point = past_point || byte == '.';
        if (byte == '.' || byte == '$' || byte == ',')
            continue;
        if (!is_digit(byte))
            return false;
        *scale += past_point;
        pending = pending * 10 + (byte - '0');
        if (++pending_count == DIGITS_PER_STEP) {
            multiply_and_add(number, POWERS_OF_TEN[pending_count], pending);
            pending = pending_count = 0;
        }
    }
    multiply_and_add(number, POWERS_OF_TEN[pending_count], pending);
    return true;
}

/* Turns a little-endian magnitude into the shortest big-endian two's complement, as Java's BigInteger has it. */
static void make_signed(Buffer *number, bool negative)
{
    buffer_add_u8(number, 0);
    uint8_t *bytes = number->data;
    unsigned carry = 1;
    for (size_t i = 0; negative && i < number->size; i++, carry >>= 8) {
        carry += (uint8_t)~bytes[i];
        bytes[i] = (uint8_t)carry;
    }
    while (number->size > 1 && bytes[number->size - 1] == (bytes[number->size - 2] & 0x80 ? 0xFF : 0))
        number->size--;
    for (size_t low = 0, high = number->size - 1; low < high; low++, high--) {
        const uint8_t kept = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = kept;
    }
}

static bool read_decimal(Cursor text, Buffer *number, int *scale)
{
    const bool negative = cursor_accept(&text, "-");
    *scale = 0;
    if (!read_unscaled(text, number, scale))
        return false;
    make_signed(number, negative);
    return true;
}

bool convert_decimal(Cursor text, Conversion *conversion)
{
    int scale;
    if (!read_decimal(text, &conversion->bytes, &scale))
        return false;
    base64_add(conversion->out, conversion->bytes.data, conversion->bytes.size);
    return scale == conversion->scale;
}

bool convert_variable_decimal(Cursor text, Conversion *conversion)
{
    Buffer *out = conversion->out;
    int scale;
    if (!read_decimal(text, &conversion->bytes, &scale))
        return false;
    buffer_add_text(out, "{\"scale\":");
    buffer_add_signed(out, scale);
    buffer_add_text(out, ",\"value\":");
    base64_add(out, conversion->bytes.data, conversion->bytes.size);
    buffer_add_char(out, '}');
    return true;
}

static Cursor without_money_signs(Cursor text, Buffer *scratch)
{
    buffer_clear(scratch);
    for (size_t i = 0; i < text.left; i++) {
        if (text.next[i] != '$' && text.next[i] != ',')
            buffer_add_u8(scratch, text.next[i]);
    }
    return cursor_over(scratch->data, scratch->size);
}

bool convert_decimal_to_string(Cursor text, Conversion *conversion)
{
    if (!is_special(text))
        return convert_string(without_money_signs(text, &conversion->bytes), conversion);
    const char first = (char)*text.next;
    buffer_add_text(conversion->out, first == 'N'   ? "\"NAN\""
                                     : first == '-' ? "\"NEGATIVE_INFINITY\""
                                                    : "\"POSITIVE_INFINITY\"");
    return true;
}

bool convert_decimal_to_float(Cursor text, Conversion *conversion)
{
    return convert_float(without_money_signs(text, &conversion->bytes), conversion);
}

/* The string's last bit is the lowest of the first byte. */
bool convert_bits(Cursor text, Conversion *conversion)
{
    const size_t size = (text.left + 7) / 8;
    buffer_clear(&conversion->bytes);
    uint8_t *bytes = memset(buffer_reserve(&conversion->bytes, size), 0, size);
    for (size_t i = 0; i < text.left; i++)
        bytes[i / 8] |= (uint8_t)((text.next[text.left - 1 - i] == '1') << i % 8);
    base64_add(conversion->out, bytes, size);
    return true;
}
