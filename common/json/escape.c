#include "common/json/escape.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Copies the leading bytes that need no escape, and returns how many. It may write a vector's width past them. */
typedef size_t PlainCopier(uint8_t *out, const uint8_t *text, size_t size);

static ALWAYS_INLINE uint8_t *put_escape(uint8_t *out, uint8_t byte)
{
    static const uint8_t SHORT_FORMS[256] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const uint8_t DIGITS[] = "0123456789abcdef";
    out[0] = '\\';
    out[1] = SHORT_FORMS[byte];
    if (out[1])
        return out + 2;
    out[1] = 'u';
    out[2] = byte < 0x80 ? '0' : 'd';
    out[3] = byte < 0x80 ? '0' : 'c';
    out[4] = DIGITS[byte >> 4];
    out[5] = DIGITS[byte & 15];
    return out + 6;
}

/* The size of the run of valid characters past ASCII that starts the text. */
static size_t wide_run_size(const uint8_t *text, size_t size)
{
    size_t at = 0;
    size_t character = 1;
    while (character > 0 && at < size && text[at] >= 0x80) {
        character = utf8_character_size(text + at, size - at);
        at += character;
    }
    return at;
}

static ALWAYS_INLINE uint8_t *escape(uint8_t *out, const uint8_t *text, size_t size, bool is_utf8, PlainCopier *copy)
{
    while (size > 0) {
        const size_t plain = copy(out, text, size);
        out += plain;
        if (plain == size)
            break;
        text += plain;
        size -= plain;
        const size_t wide = is_utf8 && *text >= 0x80 ? wide_run_size(text, size) : 0;
        out = wide ? mempcpy(out, text, wide) : put_escape(out, *text);
        text += wide ? wide : 1;
        size -= wide ? wide : 1;
    }
    return out;
}

static ALWAYS_INLINE size_t copy_plain_bytes(uint8_t *out, const uint8_t *text, size_t size)
{
    size_t at = 0;
    for (; at < size && text[at] >= 0x20 && text[at] < 0x80 && text[at] != '"' && text[at] != '\\'; at++)
        out[at] = text[at];
    return at;
}

/* Sets the top bit of the first byte that is not plain. A borrow can set later ones too, but never an earlier one. */
static ALWAYS_INLINE uint64_t special_bytes(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    return (word | (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) & ones * 0x80;
}

static ALWAYS_INLINE size_t copy_plain_words(uint8_t *out, const uint8_t *text, size_t size)
{
    if (size < sizeof(uint64_t))
        return copy_plain_bytes(out, text, size);
    const size_t last = size - sizeof(uint64_t);
    for (size_t at = 0;; at += sizeof(uint64_t)) {
        at = at < last ? at : last; /* the last word overlaps the one before */
        const uint64_t word = load_u64(text + at);
        memcpy(out + at, &word, sizeof word);
        const uint64_t special = special_bytes(word);
        if (special)
            return at + (size_t)__builtin_ctzll(special) / 8;
        if (at == last)
            return size;
    }
}

static uint8_t *escape_portably(uint8_t *out, const uint8_t *text, size_t size, bool is_utf8)
{
    return escape(out, text, size, is_utf8, copy_plain_words);
}

#ifdef __x86_64__
#define WITH_AVX2 __attribute__((target("avx2")))
#define WITH_AVX512 __attribute__((target("avx512bw,avx512vl,bmi2")))

/* The last comparison is signed, so it also catches every byte past ASCII. */
WITH_AVX2 static ALWAYS_INLINE uint32_t store_and_find_special(uint8_t *out, __m256i bytes)
{
    _mm256_storeu_si256((__m256i *)out, bytes);
    const __m256i quoted = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                           _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
    return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(quoted, _mm256_cmpgt_epi8(_mm256_set1_epi8(0x20), bytes)));
}

WITH_AVX2 static ALWAYS_INLINE size_t copy_plain_avx2(uint8_t *out, const uint8_t *text, size_t size)
{
    size_t at = 0;
    for (; size - at >= sizeof(__m256i); at += sizeof(__m256i)) {
        const uint32_t special = store_and_find_special(out + at, _mm256_loadu_si256((const __m256i *)(text + at)));
        if (special)
            return at + (size_t)__builtin_ctz(special);
    }
    return at + copy_plain_words(out + at, text + at, size - at);
}

WITH_AVX2 static uint8_t *escape_with_avx2(uint8_t *out, const uint8_t *text, size_t size, bool is_utf8)
{
    return escape(out, text, size, is_utf8, copy_plain_avx2);
}

/* A masked load takes a short value in one step. It fills the rest with zeros, which end the run like any control. */
WITH_AVX512 static ALWAYS_INLINE size_t copy_plain_avx512(uint8_t *out, const uint8_t *text, size_t size)
{
    for (size_t at = 0;; at += sizeof(__m256i)) {
        const size_t count = size - at < sizeof(__m256i) ? size - at : sizeof(__m256i);
        const __m256i bytes = _mm256_maskz_loadu_epi8(_bzhi_u32(UINT32_MAX, (unsigned)count), text + at);
        const uint32_t special = store_and_find_special(out + at, bytes);
        if (special)
            return at + (size_t)__builtin_ctz(special);
    }
}

WITH_AVX512 static uint8_t *escape_with_avx512(uint8_t *out, const uint8_t *text, size_t size, bool is_utf8)
{
    return escape(out, text, size, is_utf8, copy_plain_avx512);
}
#endif

Escaper *escaper_at(size_t index)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    const bool has_avx512 =
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2");
    if (has_avx512 && index-- == 0)
        return escape_with_avx512;
    if (__builtin_cpu_supports("avx2") && index-- == 0)
        return escape_with_avx2;
#endif
    return index == 0 ? escape_portably : NULL;
}
