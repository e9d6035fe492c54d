/* Integers as decimal text, two digits at a time. The put_ functions write at a pointer and return the end. */
#pragma once

#include "common/base/buffer.h"

enum {
    DIGITS_MAX = 20 /* of a 64-bit integer, with its sign */
};

extern const char DIGIT_PAIRS[201];
extern const uint64_t POWERS_OF_TEN[20];

static inline unsigned digits_count(uint64_t value)
{
    /* 1233 / 4096 is just under log10(2), so the guess is right or one short. */
    const unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return guess + ((value | 1) >= POWERS_OF_TEN[guess]);
}

/* value must be under 100. */
static inline uint8_t *digits_put_pair(uint8_t *at, size_t value)
{
    memcpy(at, DIGIT_PAIRS + 2 * value, 2);
    return at + 2;
}

/* The last `width` digits, with leading zeros. */
static inline uint8_t *digits_put_fixed(uint8_t *at, uint64_t value, unsigned width)
{
    unsigned left = width;
    for (; left >= 2; left -= 2, value /= 100)
        digits_put_pair(at + left - 2, value % 100);
    if (left > 0)
        at[0] = (uint8_t)('0' + value % 10);
    return at + width;
}

/* At least `width` digits. */
static inline uint8_t *digits_put_padded(uint8_t *at, uint64_t value, unsigned width)
{
    const unsigned count = digits_count(value);
    return digits_put_fixed(at, value, count > width ? count : width);
}

/* A value under 10^8 as eight digits from 0 to 9, the first in the lowest byte. Each step halves every lane. */
static inline uint64_t digits_spread(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
    const uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (pairs - tens * 10) << 8;
}

/* It writes at least eight bytes, so that a length that varies from value to value costs no mispredicted branch. */
static inline uint8_t *digits_put_unsigned(uint8_t *at, uint64_t value)
{
    if (value >= 100000000)
        return digits_put_fixed(at, value, digits_count(value));
    const uint64_t digits = digits_spread((uint32_t)value);
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    const uint64_t text = (digits + UINT64_MAX / 0xFF * '0') >> 8 * zeros;
    memcpy(at, &text, sizeof text);
    return at + sizeof text - zeros;
}

static inline uint64_t magnitude_of(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static inline uint8_t *digits_put_signed(uint8_t *at, int64_t value)
{
    *at = '-';
    return digits_put_unsigned(at + (value < 0), magnitude_of(value));
}

/* Takes in what was written after buffer_reserve(), up to end. */
static inline void buffer_extend_to(Buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add_unsigned(Buffer *buffer, uint64_t value)
{
    buffer_extend_to(buffer, digits_put_unsigned(buffer_reserve(buffer, DIGITS_MAX), value));
}

static inline void buffer_add_signed(Buffer *buffer, int64_t value)
{
    buffer_extend_to(buffer, digits_put_signed(buffer_reserve(buffer, DIGITS_MAX), value));
}

#define HEX_LOWER "0123456789abcdef"
#define HEX_UPPER "0123456789ABCDEF"

/* Two digits a byte, from HEX_LOWER or HEX_UPPER. */
void buffer_add_hex(Buffer *buffer, const void *bytes, size_t size, const char *alphabet);
