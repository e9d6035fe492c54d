#include "common/base/digits.h"

const char DIGIT_PAIRS[201] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                              "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                              "8081828384858687888990919293949596979899";

const uint64_t POWERS_OF_TEN[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

void buffer_add_hex(Buffer *buffer, const void *bytes, size_t size, const char *alphabet)
{
    const uint8_t *from = bytes;
    uint8_t *at = buffer_reserve(buffer, 2 * size);
    for (size_t i = 0; i < size; i++) {
        const uint8_t byte = from[i];
        at[2 * i] = (uint8_t)alphabet[byte >> 4];
        at[2 * i + 1] = (uint8_t)alphabet[byte & 15];
    }
    buffer->size += 2 * size;
}
