/* Points in many dimensions: pgvector's three types, and cube. */
#include "dict/types/outputs.h"

#define CUBE_IS_POINT UINT32_C(0x80000000)

/* The float4 with the same value as a float of 16 bits. */
static uint32_t widen_half(uint32_t half)
{
    const uint32_t sign = half >> 15 << 31, exponent = half >> 10 & 0x1F, fraction = half & 0x3FF;
    if (exponent != 0)
        return sign | (exponent == 0x1F ? 0xFF : exponent + 127 - 15) << 23 | fraction << 13;
    const float subnormal = (float)fraction * 0x1p-24F;
    return sign | load_u32(&subnormal);
}

/* A count, two spare bytes, and the numbers. */
static bool add_dense(Cursor in, size_t width, Buffer *out)
{
    const size_t count = cursor_u16(&in);
    cursor_u16(&in);
    if (in.overrun || in.left != count * width)
        return false;
    buffer_add_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        float4_add(out, width == sizeof(float) ? cursor_u32(&in) : widen_half(cursor_u16(&in)));
    }
    buffer_add_char(out, ']');
    return true;
}

bool output_vector(const Input *input, Buffer *out)
{
    return add_dense(input_cursor(input), sizeof(float), out);
}

bool output_halfvec(const Input *input, Buffer *out)
{
    return add_dense(input_cursor(input), sizeof(uint16_t), out);
}

/* The dimensions, the count of numbers that are not zero, a spare word, their indexes from 0, and their values. */
bool output_sparsevec(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t dimensions = cursor_u32(&in), count = cursor_u32(&in);
    cursor_u32(&in);
    const uint8_t *indexes = cursor_take(&in, count * sizeof(uint32_t));
    if (in.overrun || in.left != count * sizeof(float))
        return false;
    buffer_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        buffer_add_unsigned(out, (uint64_t)load_u32(indexes + i * sizeof(uint32_t)) + 1);
        buffer_add_char(out, ':');
        float4_add(out, cursor_u32(&in));
    }
    buffer_add_text(out, "}/");
    buffer_add_unsigned(out, dimensions);
    return true;
}

static double coordinate(const uint8_t *corners, size_t index)
{
    double value;
    memcpy(&value, corners + index * sizeof value, sizeof value);
    return value;
}

static void add_corner(Cursor *in, size_t dimensions, Buffer *out)
{
    buffer_add_char(out, '(');
    for (size_t i = 0; i < dimensions; i++) {
        if (i > 0)
            buffer_add_text(out, ", ");
        float8_add(out, cursor_u64(in));
    }
    buffer_add_char(out, ')');
}

/* The dimensions, then one corner or two. Equal corners print as one. */
bool output_cube(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const uint32_t header = cursor_u32(&in);
    const size_t dimensions = header & ~CUBE_IS_POINT, corners = header & CUBE_IS_POINT ? 1 : 2;
    if (in.overrun || in.left < corners * dimensions * sizeof(double))
        return false;
    bool is_point = true;
    for (size_t i = 0; i < dimensions && corners == 2; i++)
        is_point = is_point && coordinate(in.next, i) == coordinate(in.next, dimensions + i);
    add_corner(&in, dimensions, out);
    if (!is_point) {
        buffer_add_char(out, ',');
        add_corner(&in, dimensions, out);
    }
    return true;
}
