/* The shortest decimal that reads back as a given float, by Giulietti's Schubfach method: scale the value and both ends
 * of its rounding interval by one power of ten, chosen so that the interval holds at least one integer and at most one
 * multiple of ten. Like PostgreSQL, and unlike the usual form of the method, it never picks an end of the interval. */
#include "dict/types/outputs.h"

typedef unsigned __int128 Uint128;

enum {
    LOWEST_POWER = -292,
    HIGHEST_POWER = 324,
    LIMB_COUNT = 19, /* room for 10^324, and for 128 bits of precision after dividing by 10^292 */
    LONGEST_TEXT = 32,
};

typedef struct {
    unsigned fraction_bits;
    unsigned exponent_bits;
    int fixed_digits; /* a number with more before its point gets an exponent */
} FloatFormat;

static const FloatFormat SINGLE = {23, 8, 6}, DOUBLE = {52, 11, 15};

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

/* The leading 128 bits of each power of ten, rounded up. */
static Uint128 powers[HIGHEST_POWER - LOWEST_POWER + 1];

/* limbs is a number of LIMB_COUNT words, lowest first, whose lowest two are not its only ones. */
static Uint128 leading_bits_rounded_up(const uint64_t *limbs, bool inexact)
{
    size_t top = LIMB_COUNT - 1;
    while (limbs[top] == 0)
        top--;
    const int shift = __builtin_clzll(limbs[top]);
    const Uint128 third = (Uint128)limbs[top - 2] << shift;
    inexact = inexact || (uint64_t)third != 0;
    for (size_t i = 0; i + 2 < top; i++)
        inexact = inexact || limbs[i] != 0;
    return (((Uint128)limbs[top] << 64 | limbs[top - 1]) << shift | third >> 64) + inexact;
}

/* A power of five has the same leading bits as that power of ten. */
__attribute__((constructor)) static void compute_powers(void)
{
    uint64_t rising[LIMB_COUNT] = {[2] = 1};
    for (int power = 0; power <= HIGHEST_POWER; power++) {
        powers[power - LOWEST_POWER] = leading_bits_rounded_up(rising, false);
        Uint128 carry = 0;
        for (size_t i = 0; i < LIMB_COUNT; i++, carry >>= 64) {
            carry += (Uint128)rising[i] * 5;
            rising[i] = (uint64_t)carry;
        }
    }
    uint64_t falling[LIMB_COUNT] = {[LIMB_COUNT - 1] = 1};
    for (int power = -1; power >= LOWEST_POWER; power--) {
        Uint128 remainder = 0;
        for (size_t i = LIMB_COUNT; i-- > 0; remainder %= 5) {
            remainder = remainder << 64 | falling[i];
            falling[i] = (uint64_t)(remainder / 5);
        }
        powers[power - LOWEST_POWER] = leading_bits_rounded_up(falling, true);
    }
}

/* The product's top word, with its lowest bit set if anything was cut off. */
static inline uint64_t scale_to_odd(Uint128 power, uint64_t value)
{
    const Uint128 product = (power >> 64) * value + ((Uint128)(uint64_t)power * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* For significand * 2^exponent. Below a power of two, the floats lie twice as close. */
static inline Decimal shortest_decimal(uint64_t significand, int exponent, bool closer_below)
{
    /* Fixed-point forms of log10(2), log10(4/3) and log2(10). */
    const int k = (exponent * 1262611 - (closer_below ? 524031 : 0)) >> 22;
    const int shift = exponent + ((-k * 1741647) >> 19) + 1;
    const Uint128 power = powers[-k - LOWEST_POWER];

    /* These three count quarters. */
    const uint64_t lower = scale_to_odd(power, (4 * significand - 2 + closer_below) << shift);
    const uint64_t value = scale_to_odd(power, 4 * significand << shift);
    const uint64_t upper = scale_to_odd(power, (4 * significand + 2) << shift);

    const uint64_t units = value / 4, tens = units / 10;
    const bool ten_below = lower < 40 * tens, ten_above = 40 * tens + 40 < upper;
    if (tens > 0 && ten_below != ten_above)
        return (Decimal){tens + ten_above, k + 1};
    const bool unit_below = lower < 4 * units, unit_above = 4 * units + 4 < upper;
    if (unit_below != unit_above)
        return (Decimal){units + unit_above, k};
    const uint64_t half = 4 * units + 2;
    return (Decimal){units + (value > half || (value == half && units % 2 == 1)), k};
}

static inline Decimal without_trailing_zeros(Decimal decimal)
{
    for (; decimal.digits % 10000 == 0; decimal.exponent += 4)
        decimal.digits /= 10000;
    for (; decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    return decimal;
}

/* The digits, with a point after the first `whole` of them. */
static inline uint8_t *put_with_point(uint8_t *at, uint64_t digits, int count, int whole)
{
    digits_put_fixed(at + 1, digits, (unsigned)count);
    for (int i = 0; i < whole; i++)
        at[i] = at[i + 1];
    at[whole] = '.';
    return at + count + (count > whole);
}

static inline uint8_t *put_decimal(uint8_t *at, Decimal decimal, int fixed_digits)
{
    const int count = (int)digits_count(decimal.digits), whole = count + decimal.exponent;
    if (whole > fixed_digits || whole < -3) {
        at = put_with_point(at, decimal.digits, count, 1);
        *at++ = 'e';
        *at++ = whole > 0 ? '+' : '-';
        return digits_put_padded(at, magnitude_of(whole - 1), 2);
    }
    if (decimal.exponent >= 0)
        return digits_put_fixed(at, decimal.digits * POWERS_OF_TEN[decimal.exponent], (unsigned)whole);
    if (whole > 0)
        return put_with_point(at, decimal.digits, count, whole);
    *at++ = '0';
    *at++ = '.';
    return digits_put_fixed(at, decimal.digits, (unsigned)-decimal.exponent);
}

static void add_float(Buffer *out, uint64_t bits, const FloatFormat *format)
{
    const uint64_t hidden_bit = UINT64_C(1) << format->fraction_bits, fraction = bits & (hidden_bit - 1);
    const int all_ones = (1 << format->exponent_bits) - 1, biased = (int)(bits >> format->fraction_bits) & all_ones;
    const bool negative = bits >> (format->fraction_bits + format->exponent_bits);
    if (biased == all_ones) {
        buffer_add_text(out, fraction ? "NaN" : negative ? "-Infinity" : "Infinity");
        return;
    }
    if (biased == 0 && fraction == 0) {
        buffer_add_text(out, negative ? "-0" : "0");
        return;
    }

    const int exponent = (biased ? biased : 1) - all_ones / 2 - (int)format->fraction_bits;
    const Decimal decimal =
        shortest_decimal(biased ? hidden_bit | fraction : fraction, exponent, fraction == 0 && biased > 1);
    uint8_t *at = buffer_reserve(out, LONGEST_TEXT);
    *at = '-';
    buffer_extend_to(out, put_decimal(at + negative, without_trailing_zeros(decimal), format->fixed_digits));
}

void float4_add(Buffer *out, uint32_t bits)
{
    add_float(out, bits, &SINGLE);
}

void float8_add(Buffer *out, uint64_t bits)
{
    add_float(out, bits, &DOUBLE);
}

bool output_float4(const Input *input, Buffer *out)
{
    float4_add(out, load_u32(input->bytes));
    return true;
}

bool output_float8(const Input *input, Buffer *out)
{
    float8_add(out, load_u64(input->bytes));
    return true;
}
