#include "common/json/print.h"

#include "common/json/escape.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* Long text is escaped in pieces, so that the room reserved for the worst case stays small. */
    PIECE_SIZE = 16 * 1024,
    MAX_CONTINUATION_BYTES = 3,
};

static Escaper *best_escaper;

__attribute__((constructor)) static void choose_escaper(void)
{
    best_escaper = escaper_at(0);
}

/* Does not split a character. */
static size_t piece_size(const uint8_t *text)
{
    for (size_t size = PIECE_SIZE; size >= PIECE_SIZE - MAX_CONTINUATION_BYTES; size--)
        if ((text[size] & 0xC0) != 0x80)
            return size;
    return PIECE_SIZE;
}

static inline void add_quoted(Buffer *out, const uint8_t *text, size_t size, bool is_utf8)
{
    uint8_t *next = buffer_reserve(out, ESCAPED_ROOM(size < PIECE_SIZE ? size : PIECE_SIZE) + 2);
    *next++ = '"';
    while (size > PIECE_SIZE) {
        const size_t piece = piece_size(text);
        out->size = (size_t)(best_escaper(next, text, piece, is_utf8) - out->data);
        next = buffer_reserve(out, ESCAPED_ROOM(PIECE_SIZE) + 1);
        text += piece;
        size -= piece;
    }
    next = best_escaper(next, text, size, is_utf8);
    *next++ = '"';
    out->size = (size_t)(next - out->data);
}

void json_add_string(Buffer *out, const void *text, size_t size)
{
    add_quoted(out, text, size, true);
}

void json_add_text(Buffer *out, const char *text)
{
    json_add_string(out, text, strlen(text));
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
        json_add_text(out, key);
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
