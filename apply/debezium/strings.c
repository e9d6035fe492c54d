#include "apply/debezium/convert.h"
#include "common/base/digits.h"
#include "common/json/print.h"

void base64_add(Buffer *out, const void *bytes, size_t size)
{
    static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *from = bytes;
    uint8_t *at = buffer_reserve(out, (size + 2) / 3 * 4 + 2);
    *at++ = '"';
    for (size_t done = 0; done < size; done += 3) {
        const size_t taken = size - done < 3 ? size - done : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++)
            group |= (uint32_t)from[done + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *at++ = i <= taken ? (uint8_t)ALPHABET[group >> (18 - 6 * i) & 63] : '=';
    }
    *at++ = '"';
    buffer_extend_to(out, at);
}

bool convert_string(Cursor text, Conversion *conversion)
{
    json_add_string(conversion->out, text.next, text.left);
    return true;
}
