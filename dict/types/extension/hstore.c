/* A count of pairs, a word for each key and each value that says where its text ends, and the text. */
#include "dict/types/escape.h"
#include "dict/types/outputs.h"

#define CURRENT_FORMAT UINT32_C(0x80000000)

enum {
    COUNT_MASK = 0x0FFFFFFF,
    END_MASK = 0x3FFFFFFF,
    IS_NULL = 0x40000000,
};

bool output_hstore(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const uint32_t header = cursor_u32(&in);
    if (header != 0 && !(header & CURRENT_FORMAT))
        return render_fail(input->renderer, FAULT_NO_DECODER); /* written before PostgreSQL 9.0 */
    const size_t count = 2 * (size_t)(header & COUNT_MASK);
    const uint8_t *words = cursor_take(&in, count * sizeof(uint32_t));
    if (in.overrun)
        return false;

    for (size_t i = 0, start = 0; i < count; i++) {
        const uint32_t word = load_u32(words + i * sizeof word);
        const size_t end = word & END_MASK;
        if (end < start || end > in.left)
            return false;
        if (i > 0)
            buffer_add_text(out, i % 2 == 1 ? "=>" : ", ");
        if (word & IS_NULL)
            buffer_add_text(out, "NULL");
        else
            escape_hstore(out, in.next + start, end - start);
        start = end;
    }
    return true;
}
