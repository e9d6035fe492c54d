/* Label paths and their two kinds of pattern. Each part of a path is padded to eight bytes. */
#include "dict/types/outputs.h"
#include "dict/types/tree.h"

enum {
    PART_ALIGNMENT = 8,
    MATCH_PREFIX = 0x01,
    MATCH_ANY_CASE = 0x02,
    MATCH_WORDS = 0x04,
    LEVEL_NEGATED = 0x10,
    LEVEL_COUNTED = 0x20,
    ANY_NUMBER = 0xFFFF,
    NODE_WORD = 2,
    NODE_OPERATOR = 3,
};

bool output_ltree(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u16(&in);
    cursor_u16(&in);
    for (size_t i = 0; i < count; i++) {
        const size_t size = cursor_u16(&in);
        const uint8_t *label = cursor_take(&in, align_up(sizeof(uint16_t) + size, PART_ALIGNMENT) - sizeof(uint16_t));
        if (!label)
            return false;
        if (i > 0)
            buffer_add_char(out, '.');
        buffer_add(out, label, size);
    }
    return !in.overrun;
}

static void add_pattern(Datum word, unsigned flags, Buffer *out)
{
    buffer_add(out, word.bytes, word.size);
    buffer_add_text(out, flags & MATCH_WORDS ? "%" : "");
    buffer_add_text(out, flags & MATCH_ANY_CASE ? "@" : "");
    buffer_add_text(out, flags & MATCH_PREFIX ? "*" : "");
}

/* A checksum, a length, flags, and the word. */
static bool add_alternative(Cursor *level, Buffer *out)
{
    cursor_u32(level);
    const size_t size = cursor_u16(level);
    const unsigned flags = cursor_u8(level);
    const uint8_t *word = cursor_take(level, 1 + align_up(size, PART_ALIGNMENT));
    if (word)
        add_pattern((Datum){word, size}, flags, out);
    return word != NULL;
}

static void add_repeats(unsigned low, unsigned high, Buffer *out)
{
    buffer_add_char(out, '{');
    if (low != 0 || low == high)
        buffer_add_unsigned(out, low);
    if (low != high)
        buffer_add_char(out, ',');
    if (low != high && high != ANY_NUMBER)
        buffer_add_unsigned(out, high);
    buffer_add_char(out, '}');
}

/* After its size: flags, the number of alternatives, the least and most repeats, padding, and the alternatives. */
static bool add_level(Cursor level, Buffer *out)
{
    const unsigned flags = cursor_u16(&level), count = cursor_u16(&level);
    const unsigned low = cursor_u16(&level), high = cursor_u16(&level);
    cursor_take(&level, 6);
    buffer_add_text(out, count == 0 ? "*" : flags & LEVEL_NEGATED ? "!" : "");
    for (unsigned i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, '|');
        if (!add_alternative(&level, out))
            return false;
    }
    if (count == 0 ? low != 0 || high != ANY_NUMBER : flags & LEVEL_COUNTED)
        add_repeats(low, high, out);
    return !level.overrun;
}

bool output_lquery(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u16(&in);
    cursor_take(&in, 10); /* hints for searching, and padding */
    for (size_t i = 0; i < count; i++) {
        const size_t size = align_up(cursor_u16(&in), PART_ALIGNMENT) - sizeof(uint16_t);
        const uint8_t *level = cursor_take(&in, size);
        if (i > 0)
            buffer_add_char(out, '.');
        if (!level || !add_level(cursor_over(level, size), out))
            return false;
    }
    return !in.overrun;
}

/* A node is its kind, how far on its left operand is, its operator, its flags, and a word's length and offset. context
 * is the operator above it, or 0. */
static bool add_query_node(Tree *tree, size_t node, unsigned context, Buffer *out)
{
    const uint8_t *item = tree_query_node(tree, node);
    Datum word;
    if (item && load_u16(item) == NODE_WORD && tree_query_word(tree, load_u16(item + 10), &word)) {
        add_pattern(word, item[8], out);
        return true;
    }
    if (!item || load_u16(item) != NODE_OPERATOR)
        return false;

    const uint32_t operation = load_u32(item + 4);
    const bool bracketed = context == '!' || (context != 0 && operation == '|');
    buffer_add_text(out, bracketed ? "( " : "");
    if (operation == '!') {
        buffer_add_char(out, '!');
    } else {
        tree_defer_node(tree, add_query_node, node + load_u16(item + 2), operation);
        tree_defer_text(tree, operation == '|' ? " | " : " & ");
    }
    tree_defer_node(tree, add_query_node, node + 1, operation);
    tree_defer_text(tree, bracketed ? " )" : "");
    return operation == '!' || operation == '|' || operation == '&';
}

bool output_ltxtquery(const Input *input, Buffer *out)
{
    Tree tree;
    return tree_of_query(input, &tree) && tree_print(&tree, add_query_node, 0, out);
}
