/* A word of version and mode, then nodes. A node is a byte for its kind, padding to a four-byte boundary, the distance
 * to the next step of its path, and its own fields. Distances count bytes from the node's start, and 0 means none. */
#include "dict/types/escape.h"
#include "dict/types/outputs.h"
#include "dict/types/tree.h"

#define MODE_LAX UINT32_C(0x80000000)
#define LEVEL_LAST UINT32_MAX

enum {
    FORMAT_VERSION = 1,
    SMALLEST_NODE = 5,
    FIRST_VERSION_WITH_BRACKETED_NUMBERS = 15,
    /* A node's context is the priority of the operator that it is an operand of, or one of these. */
    ENCLOSED = 0,
    OUTERMOST = 7,
    LATER_STEP = 8,
};

typedef enum {
    SHAPE_UNKNOWN,
    SHAPE_WORD,
    SHAPE_STRING,
    SHAPE_NUMBER,
    SHAPE_BOOLEAN,
    SHAPE_INFIX,
    SHAPE_PREFIX,
    SHAPE_CALL,
    SHAPE_CALL_OF_TWO,
    SHAPE_SUBSCRIPTS,
    SHAPE_LEVELS,
    SHAPE_REGEX,
} Shape;

typedef struct {
    Shape shape;
    const char *text;
    const char *closing;
    uint8_t priority; /* of an operator */
    bool member;      /* follows a dot, unless it starts its path */
} Kind;

/* In the order of the stored numbers. */
static const Kind KINDS[] = {
    {SHAPE_WORD, .text = "null"},
    {SHAPE_STRING, .text = ""},
    {SHAPE_NUMBER, .text = ""},
    {SHAPE_BOOLEAN, .text = ""},
    {SHAPE_INFIX, " && ", .priority = 2},
    {SHAPE_INFIX, " || ", .priority = 1},
    {SHAPE_CALL, "!(", .closing = ")"},
    {SHAPE_CALL, "(", .closing = ") is unknown"},
    {SHAPE_INFIX, " == ", .priority = 3},
    {SHAPE_INFIX, " != ", .priority = 3},
    {SHAPE_INFIX, " < ", .priority = 3},
    {SHAPE_INFIX, " > ", .priority = 3},
    {SHAPE_INFIX, " <= ", .priority = 3},
    {SHAPE_INFIX, " >= ", .priority = 3},
    {SHAPE_INFIX, " + ", .priority = 4},
    {SHAPE_INFIX, " - ", .priority = 4},
    {SHAPE_INFIX, " * ", .priority = 5},
    {SHAPE_INFIX, " / ", .priority = 5},
    {SHAPE_INFIX, " % ", .priority = 5},
    {SHAPE_PREFIX, "+", .priority = 6},
    {SHAPE_PREFIX, "-", .priority = 6},
    {SHAPE_WORD, .text = "[*]"},
    {SHAPE_WORD, "*", .member = true},
    {SHAPE_SUBSCRIPTS, "[", .closing = "]"},
    {SHAPE_LEVELS, "**", .member = true},
    {SHAPE_STRING, "", .member = true},
    {SHAPE_WORD, .text = "@"},
    {SHAPE_WORD, .text = "$"},
    {SHAPE_STRING, .text = "$"},
    {SHAPE_CALL, "?(", .closing = ")"},
    {SHAPE_CALL, "exists (", .closing = ")"},
    {SHAPE_WORD, .text = ".type()"},
    {SHAPE_WORD, .text = ".size()"},
    {SHAPE_WORD, .text = ".abs()"},
    {SHAPE_WORD, .text = ".floor()"},
    {SHAPE_WORD, .text = ".ceiling()"},
    {SHAPE_WORD, .text = ".double()"},
    {SHAPE_CALL, ".datetime(", .closing = ")"},
    {SHAPE_WORD, .text = ".keyvalue()"},
    {SHAPE_UNKNOWN, .text = ""},
    {SHAPE_WORD, .text = "last"},
    {SHAPE_INFIX, " starts with ", .priority = 3},
    {SHAPE_REGEX, " like_regex ", .priority = 7},
    {SHAPE_WORD, .text = ".bigint()"},
    {SHAPE_WORD, .text = ".boolean()"},
    {SHAPE_WORD, .text = ".date()"},
    {SHAPE_CALL_OF_TWO, ".decimal(", .closing = ")"},
    {SHAPE_WORD, .text = ".integer()"},
    {SHAPE_WORD, .text = ".number()"},
    {SHAPE_WORD, .text = ".string()"},
    {SHAPE_CALL, ".time(", .closing = ")"},
    {SHAPE_CALL, ".time_tz(", .closing = ")"},
    {SHAPE_CALL, ".timestamp(", .closing = ")"},
    {SHAPE_CALL, ".timestamp_tz(", .closing = ")"},
};

typedef struct {
    Tree *tree;
    size_t offset;
    const Kind *kind;
    size_t next;
    Cursor fields;
} Node;

static NodeOutput add_node;

static bool node_open(Tree *tree, size_t offset, Node *node)
{
    Cursor in = cursor_over(tree->nodes.bytes, tree->nodes.size);
    cursor_take(&in, offset);
    const size_t kind = cursor_u8(&in);
    cursor_take(&in, align_up(offset + 1, sizeof(uint32_t)) - (offset + 1));
    const size_t next = cursor_u32(&in);
    if (in.overrun || kind >= LENGTH_OF(KINDS))
        return false;
    *node = (Node){tree, offset, &KINDS[kind], next, in};
    return true;
}

/* Reads a distance, and if there is a node there, defers `before` and that node. */
static void defer_child(Node *node, const char *before, unsigned context)
{
    const size_t distance = cursor_u32(&node->fields);
    if (distance == 0)
        return;
    tree_defer_text(node->tree, before);
    tree_defer_node(node->tree, add_node, node->offset + distance, context);
}

static void add_string(Cursor *fields, Buffer *out)
{
    const size_t size = cursor_u32(fields);
    const uint8_t *bytes = cursor_take(fields, size);
    if (bytes)
        escape_json(out, bytes, size);
}

static bool add_number(const Node *node, Buffer *out)
{
    const bool bracketed =
        node->next != 0 && node->tree->renderer->settings.major_version >= FIRST_VERSION_WITH_BRACKETED_NUMBERS;
    buffer_add_text(out, bracketed ? "(" : "");
    const bool added = numeric_add_embedded((Datum){node->fields.next, node->fields.left}, out);
    buffer_add_text(out, bracketed ? ")" : "");
    return added;
}

static void add_level(uint32_t level, Buffer *out)
{
    if (level == LEVEL_LAST)
        buffer_add_text(out, "last");
    else
        buffer_add_unsigned(out, level);
}

static void add_levels(Cursor *fields, Buffer *out)
{
    const uint32_t first = cursor_u32(fields), last = cursor_u32(fields);
    if (first == 0 && last == LEVEL_LAST)
        return;
    buffer_add_char(out, '{');
    add_level(first, out);
    if (last != first) {
        buffer_add_text(out, " to ");
        add_level(last, out);
    }
    buffer_add_char(out, '}');
}

static bool defer_subscripts(Node *node)
{
    const size_t count = cursor_u32(&node->fields);
    /* All that wait to be printed must fit the value, or shared ones could take any amount of memory. */
    if (count > node->tree->visits_left)
        return false;
    node->tree->visits_left -= count;
    for (size_t i = 0; i < count && !node->fields.overrun; i++) {
        defer_child(node, i == 0 ? "" : ",", ENCLOSED);
        defer_child(node, " to ", ENCLOSED);
    }
    return true;
}

/* What follows the operand of like_regex, whose fields are its flags, that operand, and the pattern. */
static bool add_pattern(Tree *tree, size_t offset, unsigned flags, Buffer *out)
{
    static const char FLAGS[] = "ismxq";
    Node node;
    if (!node_open(tree, offset, &node))
        return false;
    cursor_take(&node.fields, 2 * sizeof(uint32_t));
    buffer_add_text(out, node.kind->text);
    add_string(&node.fields, out);
    buffer_add_text(out, flags ? " flag \"" : "");
    for (unsigned i = 0; FLAGS[i]; i++) {
        if (flags >> i & 1)
            buffer_add_char(out, FLAGS[i]);
    }
    buffer_add_text(out, flags ? "\"" : "");
    return !node.fields.overrun;
}

static void defer_regex(Node *node)
{
    const unsigned flags = cursor_u32(&node->fields);
    defer_child(node, "", node->kind->priority);
    tree_defer_node(node->tree, add_pattern, node->offset, flags);
}

static void defer_operands(Node *node)
{
    const Kind *kind = node->kind;
    if (kind->shape == SHAPE_REGEX) {
        defer_regex(node);
        return;
    }
    if (kind->shape == SHAPE_INFIX)
        defer_child(node, "", kind->priority);
    defer_child(node, kind->text, kind->priority);
}

static bool add_step(Node *node, Buffer *out)
{
    buffer_add_text(out, node->kind->text);
    switch (node->kind->shape) {
    case SHAPE_WORD:
        return true;
    case SHAPE_STRING:
        add_string(&node->fields, out);
        return true;
    case SHAPE_NUMBER:
        return add_number(node, out);
    case SHAPE_BOOLEAN:
        buffer_add_text(out, cursor_u8(&node->fields) ? "true" : "false");
        return true;
    case SHAPE_CALL:
        defer_child(node, "", ENCLOSED);
        return true;
    case SHAPE_CALL_OF_TWO:
        defer_child(node, "", ENCLOSED);
        defer_child(node, ",", ENCLOSED);
        return true;
    case SHAPE_SUBSCRIPTS:
        return defer_subscripts(node);
    case SHAPE_LEVELS:
        add_levels(&node->fields, out);
        return true;
    default:
        return false;
    }
}

static bool add_node(Tree *tree, size_t offset, unsigned context, Buffer *out)
{
    Node node;
    if (!node_open(tree, offset, &node))
        return false;
    const Kind *kind = node.kind;
    if (kind->priority != 0) {
        const bool bracketed = kind->priority <= context;
        buffer_add_text(out, bracketed ? "(" : "");
        defer_operands(&node);
        tree_defer_text(tree, bracketed ? ")" : "");
    } else {
        buffer_add_text(out, kind->member && context == LATER_STEP ? "." : "");
        if (!add_step(&node, out))
            return false;
        if (kind->closing)
            tree_defer_text(tree, kind->closing);
    }
    if (node.next != 0)
        tree_defer_node(tree, add_node, offset + node.next, LATER_STEP);
    return !node.fields.overrun;
}

bool output_jsonpath(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    const uint32_t header = cursor_u32(&in);
    if ((header & ~MODE_LAX) != FORMAT_VERSION)
        return false;
    if (!(header & MODE_LAX))
        buffer_add_text(out, "strict ");
    Tree tree = {.renderer = input->renderer, .nodes = {in.next, in.left}, .visits_left = in.left / SMALLEST_NODE};
    return tree_print(&tree, add_node, OUTERMOST, out);
}
