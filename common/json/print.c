#include "common/json/print.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

static inline bool is_plain(uint8_t byte)
{
    return byte >= 0x20 && byte < 0x80 && byte != '"' && byte != '\\';
}

/* Copies the leading bytes that need no escape, and returns how many. It may write up to size bytes. */
static inline size_t copy_plain(uint8_t *out, const uint8_t *text, size_t size)
{
    size_t at = 0;
#ifdef __SSE2__
    for (; at + 16 <= size; at += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(text + at));
        _mm_storeu_si128((__m128i *)(out + at), bytes);
        const __m128i quoted =
            _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        /* The comparison is signed, so it also catches every byte past ASCII. */
        const int special = _mm_movemask_epi8(_mm_or_si128(quoted, _mm_cmplt_epi8(bytes, _mm_set1_epi8(0x20))));
        if (special)
            return at + (size_t)__builtin_ctz((unsigned)special);
    }
#endif
    for (; at < size && is_plain(text[at]); at++)
        out[at] = text[at];
    return at;
}

static void add_escape(Buffer *out, uint8_t byte)
{
    static const char SHORT_FORMS[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    if (byte < 0x80 && SHORT_FORMS[byte])
        buffer_add(out, (const char[]){'\\', SHORT_FORMS[byte]}, 2);
    else
        buffer_format(out, "\\u%s%02x", byte < 0x80 ? "00" : "dc", byte);
}

static inline void add_quoted(Buffer *out, const uint8_t *text, size_t size, bool is_utf8)
{
    buffer_add_char(out, '"');
    while (size > 0) {
        const size_t plain = copy_plain(buffer_reserve(out, size), text, size);
        out->size += plain;
        if (plain == size)
            break;
        text += plain;
        size -= plain;
        const size_t character = is_utf8 && *text >= 0x80 ? utf8_character_size(text, size) : 0;
        if (character)
            buffer_add(out, text, character);
        else
            add_escape(out, *text);
        text += character ? character : 1;
        size -= character ? character : 1;
    }
    buffer_add_char(out, '"');
}

void json_add_string(Buffer *out, const void *text, size_t size)
{
    add_quoted(out, text, size, true);
}

void json_add_bytes(Buffer *out, const void *bytes, size_t size)
{
    add_quoted(out, bytes, size, false);
}

static void add_node(Buffer *out, const json_t *tree, int depth);

/* A negative depth means one line. */
static void add_break(Buffer *out, int depth)
{
    if (depth >= 0)
        buffer_format(out, "\n%*s", depth * 2, "");
}

static void add_member(Buffer *out, size_t index, const char *key, const json_t *member, int depth)
{
    const int inner = depth < 0 ? depth : depth + 1;
    if (index > 0)
        buffer_add_char(out, ',');
    add_break(out, inner);
    if (key) {
        json_add_string(out, key, strlen(key));
        buffer_add_text(out, depth < 0 ? ":" : ": ");
    }
    add_node(out, member, inner);
}

static void add_container(Buffer *out, const json_t *tree, int depth)
{
    size_t count = 0;
    const char *key;
    json_t *member;
    buffer_add_char(out, json_is_object(tree) ? '{' : '[');
    for (; count < json_array_size(tree); count++)
        add_member(out, count, NULL, json_array_get(tree, count), depth);
    json_object_foreach((json_t *)tree, key, member)
        add_member(out, count++, key, member, depth);
    if (count > 0)
        add_break(out, depth);
    buffer_add_char(out, json_is_object(tree) ? '}' : ']');
}

static void add_node(Buffer *out, const json_t *tree, int depth)
{
    if (json_is_object(tree) || json_is_array(tree))
        add_container(out, tree, depth);
    else if (json_is_string(tree))
        json_add_string(out, json_string_value(tree), json_string_length(tree));
    else if (json_is_integer(tree))
        buffer_format(out, "%" PRId64, (int64_t)json_integer_value(tree));
    else if (json_is_real(tree))
        buffer_format(out, "%.15g", json_real_value(tree));
    else
        buffer_add_text(out, json_is_true(tree) ? "true" : json_is_false(tree) ? "false" : "null");
}

void json_add_tree(Buffer *out, const json_t *tree, bool indented)
{
    add_node(out, tree, indented ? 0 : -1);
}

void json_print(const json_t *tree)
{
    Buffer text = {0};
    json_add_tree(&text, tree, true);
    puts(buffer_text(&text));
    buffer_free(&text);
}
