#include "dict/types/outputs.h"

bool output_bool(const Input *input, Buffer *out)
{
    buffer_add_char(out, input->bytes[0] ? 't' : 'f');
    return true;
}

bool output_int2(const Input *input, Buffer *out)
{
    buffer_add_signed(out, (int16_t)load_u16(input->bytes));
    return true;
}

bool output_int4(const Input *input, Buffer *out)
{
    buffer_add_signed(out, (int32_t)load_u32(input->bytes));
    return true;
}

bool output_int8(const Input *input, Buffer *out)
{
    buffer_add_signed(out, (int64_t)load_u64(input->bytes));
    return true;
}

bool output_uint4(const Input *input, Buffer *out)
{
    buffer_add_unsigned(out, load_u32(input->bytes));
    return true;
}

bool output_uint8(const Input *input, Buffer *out)
{
    buffer_add_unsigned(out, load_u64(input->bytes));
    return true;
}

/* -$1,234.50 */
bool output_money(const Input *input, Buffer *out)
{
    const int64_t cents = (int64_t)load_u64(input->bytes);
    uint8_t digits[DIGITS_MAX];
    const size_t count = (size_t)(digits_put_unsigned(digits, magnitude_of(cents) / 100) - digits);

    buffer_add_text(out, cents < 0 ? "-$" : "$");
    uint8_t *at = buffer_reserve(out, 2 * sizeof digits);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    *at++ = '.';
    buffer_extend_to(out, digits_put_pair(at, magnitude_of(cents) % 100));
    return true;
}
