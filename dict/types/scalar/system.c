/* Positions in tables, in the log and among transactions. */
#include "dict/types/outputs.h"

bool output_tid(const Input *input, Buffer *out)
{
    buffer_add_char(out, '(');
    buffer_add_unsigned(out, (uint32_t)load_u16(input->bytes) << 16 | load_u16(input->bytes + 2));
    buffer_add_char(out, ',');
    buffer_add_unsigned(out, load_u16(input->bytes + 4));
    buffer_add_char(out, ')');
    return true;
}

bool output_lsn(const Input *input, Buffer *out)
{
    buffer_add_text(out, scn_text(load_u64(input->bytes)).text);
    return true;
}

/* xmin:xmax:running,running */
bool output_snapshot(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    for (int bound = 0; bound < 2; bound++) {
        buffer_add_unsigned(out, cursor_u64(&in));
        buffer_add_char(out, ':');
    }
    if (in.overrun || in.left != count * sizeof(uint64_t))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        buffer_add_unsigned(out, cursor_u64(&in));
    }
    return true;
}
