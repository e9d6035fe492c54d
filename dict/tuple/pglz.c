/* The input is groups of a control byte and eight items, lowest bit first. A clear bit is a literal byte. A set bit is
 * a match: 4 bits of length and 12 of distance, then one more byte of length if those 4 bits are all set. */
#include "dict/tuple/pglz.h"

#include "common/base/cursor.h"

enum {
    SHORTEST_MATCH = 3,
    LONG_MATCH = 18,
};

/* A match may overlap its own output, which repeats the last `distance` bytes. */
static void copy_match(uint8_t *to, size_t distance, size_t length)
{
    for (; length > distance; distance *= 2) {
        memcpy(to, to - distance, distance);
        to += distance;
        length -= distance;
    }
    memcpy(to, to - distance, length);
}

bool pglz_expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size)
{
    Cursor in = cursor_over(input, input_size);
    size_t done = 0;
    while (in.left > 0 && done < output_size) {
        unsigned control = cursor_u8(&in);
        for (int item = 0; item < 8 && in.left > 0 && done < output_size; item++, control >>= 1) {
            const uint8_t first = cursor_u8(&in);
            if (!(control & 1)) {
                output[done++] = first;
                continue;
            }
            const size_t distance = (size_t)(first & 0xF0) << 4 | cursor_u8(&in);
            size_t length = (size_t)(first & 0x0F) + SHORTEST_MATCH;
            if (length == LONG_MATCH)
                length += cursor_u8(&in);
            if (in.overrun || distance == 0 || distance > done || length > output_size - done)
                return false;
            copy_match(output + done, distance, length);
            done += length;
        }
    }
    return in.left == 0 && done == output_size;
}
