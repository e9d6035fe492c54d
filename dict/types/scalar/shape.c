/* The built-in geometric types, which are all runs of doubles. */
#include "dict/types/outputs.h"

enum {
    POINT_SIZE = 16,
    BOX_SIZE = 32,
};

/* Each # in the pattern takes the next double. */
static bool add_shape(const char *pattern, const uint8_t *doubles, Buffer *out)
{
    for (; *pattern; pattern++) {
        if (*pattern == '#') {
            float8_add(out, load_u64(doubles));
            doubles += sizeof(double);
        } else {
            buffer_add_char(out, *pattern);
        }
    }
    return true;
}

bool output_point(const Input *input, Buffer *out)
{
    return add_shape("(#,#)", input->bytes, out);
}

bool output_lseg(const Input *input, Buffer *out)
{
    return add_shape("[(#,#),(#,#)]", input->bytes, out);
}

bool output_box(const Input *input, Buffer *out)
{
    return add_shape("(#,#),(#,#)", input->bytes, out);
}

bool output_line(const Input *input, Buffer *out)
{
    return add_shape("{#,#,#}", input->bytes, out);
}

bool output_circle(const Input *input, Buffer *out)
{
    return add_shape("<(#,#),#>", input->bytes, out);
}

static bool add_points(Cursor points, size_t count, bool closed, Buffer *out)
{
    if (points.overrun || points.left != count * POINT_SIZE)
        return false;
    buffer_add_char(out, closed ? '(' : '[');
    for (size_t i = 0; i < count; i++)
        add_shape(i == 0 ? "(#,#)" : ",(#,#)", points.next + i * POINT_SIZE, out);
    buffer_add_char(out, closed ? ')' : ']');
    return true;
}

bool output_path(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    const bool closed = cursor_u32(&in) != 0;
    cursor_u32(&in); /* padding */
    return add_points(in, count, closed, out) && render_has_room(input->renderer, out, 0);
}

bool output_polygon(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    cursor_take(&in, BOX_SIZE); /* its bounds */
    return add_points(in, count, true, out) && render_has_room(input->renderer, out, 0);
}
