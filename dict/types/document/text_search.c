#include "dict/types/escape.h"
#include "dict/types/outputs.h"
#include "dict/types/tree.h"

enum {
    POSITION_MASK = 0x3FFF,
    WEIGHT_SHIFT = 14,
    NODE_WORD = 1,
    NODE_OPERATOR = 2,
};

typedef enum {
    OPERATOR_NOT = 1,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_PHRASE,
} Operator;

/* A count, then each position with its weight in the top two bits. */
static bool add_positions(Cursor *in, Buffer *out)
{
    const size_t count = cursor_u16(in);
    for (size_t i = 0; i < count && !in->overrun; i++) {
        const unsigned position = cursor_u16(in);
        buffer_add_char(out, i == 0 ? ':' : ',');
        buffer_add_unsigned(out, position & POSITION_MASK);
        if (position >> WEIGHT_SHIFT != 0)
            buffer_add_char(out, "DCBA"[position >> WEIGHT_SHIFT]);
    }
    return !in->overrun;
}

/* An entry holds, from its lowest bit: whether positions follow the lexeme, 11 bits of length, and the offset. */
static bool add_lexeme(uint32_t entry, Cursor data, Buffer *out)
{
    const size_t size = entry >> 1 & 0x7FF, offset = entry >> 12;
    cursor_take(&data, offset);
    const uint8_t *lexeme = cursor_take(&data, size);
    if (data.overrun)
        return false;
    escape_lexeme(out, lexeme, size);
    if (!(entry & 1))
        return true;
    cursor_take(&data, (offset + size) % 2);
    return add_positions(&data, out);
}

bool output_tsvector(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const size_t count = cursor_u32(&in);
    const uint8_t *entries = cursor_take(&in, count * sizeof(uint32_t));
    if (in.overrun)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ' ');
        if (!add_lexeme(load_u32(entries + i * sizeof(uint32_t)), in, out) || !render_has_room(input->renderer, out, 0))
            return false;
    }
    return true;
}

/* Its kind, a mask of weights, whether it is a prefix, a checksum, and a word of 12 bits of length and the offset. */
static bool add_query_word(const Tree *tree, const uint8_t *item, Buffer *out)
{
    const unsigned weights = item[1];
    Datum word;
    if (!tree_query_word(tree, load_u32(item + 8) >> 12, &word))
        return false;
    escape_lexeme(out, word.bytes, word.size);
    if (weights || item[2])
        buffer_add_text(out, item[2] ? ":*" : ":");
    for (unsigned i = 0; i < 4; i++) {
        if (weights & 8U >> i)
            buffer_add_char(out, "ABCD"[i]);
    }
    return true;
}

static bool add_infix(Tree *tree, size_t node, unsigned operation, Buffer *out)
{
    const int distance = (int16_t)load_u16(tree_query_node(tree, node) + 2);
    if (operation != OPERATOR_PHRASE)
        buffer_add_text(out, operation == OPERATOR_AND ? " & " : " | ");
    else if (distance == 1)
        buffer_add_text(out, " <-> ");
    else
        buffer_format(out, " <%d> ", distance);
    return true;
}

/* An operator has its kind, its operation, a distance, and how far on its left operand is. It gets brackets if it
 * binds less tightly than `least`. */
static bool add_query_node(Tree *tree, size_t node, unsigned least, Buffer *out)
{
    static const uint8_t PRIORITY[] = {
        [OPERATOR_OR] = 1, [OPERATOR_AND] = 2, [OPERATOR_PHRASE] = 3, [OPERATOR_NOT] = 4};
    const uint8_t *item = tree_query_node(tree, node);
    if (item && item[0] == NODE_WORD)
        return add_query_word(tree, item, out);
    if (!item || item[0] != NODE_OPERATOR || item[1] < OPERATOR_NOT || item[1] > OPERATOR_PHRASE)
        return false;

    const unsigned operation = item[1], priority = PRIORITY[operation];
    if (priority < least)
        buffer_add_text(out, "( ");
    if (operation == OPERATOR_NOT) {
        buffer_add_char(out, '!');
    } else {
        tree_defer_node(tree, add_query_node, node + load_u32(item + 4), priority);
        tree_defer_node(tree, add_infix, node, operation);
    }
    tree_defer_node(tree, add_query_node, node + 1, priority + (operation == OPERATOR_PHRASE));
    if (priority < least)
        tree_defer_text(tree, " )");
    return true;
}

bool output_tsquery(const Input *input, Buffer *out)
{
    Tree tree;
    return tree_of_query(input, &tree) && (tree.nodes.size == 0 || tree_print(&tree, add_query_node, 0, out));
}
