#include "dict/expression/node.h"

#include "common/base/text.h"

#include <stdlib.h>

#define EMPTY_FIELD "<>"

enum {
    NODE_MAX_DEPTH = 400,
};

typedef struct {
    const char *next;
    const char *end;
    Arena *arena;
    size_t depth;
} Parser;

/* The first character of the next token; NUL at the end. */
static char peek(Parser *parser)
{
    while (parser->next < parser->end && *parser->next == ' ')
        parser->next++;
    return (char)(parser->next < parser->end ? *parser->next : '\0');
}

static bool take(Parser *parser, char expected)
{
    if (peek(parser) != expected)
        return false;
    parser->next++;
    return true;
}

/* Without its backslashes; NULL if no word is next. */
static const char *take_word(Parser *parser)
{
    peek(parser);
    const char *start = parser->next;
    while (parser->next < parser->end && !strchr(" (){}", *parser->next))
        parser->next += *parser->next == '\\' && parser->next + 1 < parser->end ? 2 : 1;
    if (parser->next == start)
        return NULL;
    char *word = arena_alloc(parser->arena, (size_t)(parser->next - start) + 1);
    size_t size = 0;
    for (; start < parser->next; start++) {
        start += *start == '\\' && start + 1 < parser->next;
        word[size++] = *start;
    }
    word[size] = '\0';
    return word;
}

/* "1 0 -3 ]" */
static bool parse_bytes(Parser *parser, Node *node)
{
    const char *closing = memchr(parser->next, ']', (size_t)(parser->end - parser->next));
    if (!closing)
        return false;
    uint8_t *bytes = arena_alloc(parser->arena, (size_t)(closing - parser->next) + 1);
    node->bytes.bytes = bytes;
    while (!take(parser, ']')) {
        char *after;
        bytes[node->bytes.size++] = (uint8_t)strtol(parser->next, &after, 10);
        if (after == parser->next)
            return false;
        parser->next = after;
    }
    return true;
}

static Node *parse_value(Parser *parser);

static bool parse_children(Parser *parser, Node *parent, char closing)
{
    for (Node **link = &parent->first; !take(parser, closing); link = &(*link)->next) {
        const char *field = NULL;
        if (closing == '}' && (!take(parser, ':') || !(field = take_word(parser))))
            return false;
        *link = parse_value(parser);
        if (!*link || (field && take(parser, '[') && !parse_bytes(parser, *link)))
            return false;
        (*link)->field = field;
    }
    return true;
}

static Node *parse_value(Parser *parser)
{
    if (parser->depth == NODE_MAX_DEPTH)
        return NULL;
    Node *node = arena_zeroed(parser->arena, 1, sizeof *node);
    const bool is_list = take(parser, '(');
    const bool is_node = !is_list && take(parser, '{');
    node->text = is_list ? "" : take_word(parser);
    parser->depth++;
    const bool parsed = node->text && (!(is_list || is_node) || parse_children(parser, node, is_list ? ')' : '}'));
    parser->depth--;
    return parsed ? node : NULL;
}

const Node *node_parse(const char *text, size_t size, Arena *arena)
{
    Parser parser = {.next = text, .end = text + size, .arena = arena};
    const Node *node = parse_value(&parser);
    return peek(&parser) == '\0' ? node : NULL;
}

const Node *node_from_column(const Row *row, const char *column, Arena *arena)
{
    Buffer scratch = {0};
    const Datum text = row_payload(row, column, &scratch);
    const Node *node = text.bytes ? node_parse((const char *)text.bytes, text.size, arena) : NULL;
    buffer_free(&scratch);
    return node;
}

bool node_is(const Node *node, const char *type)
{
    return node && text_equal(node->text, type);
}

const Node *node_field(const Node *node, const char *field)
{
    for (const Node *child = node ? node->first : NULL; child; child = child->next) {
        if (text_equal(child->field, field))
            return node_is(child, EMPTY_FIELD) ? NULL : child;
    }
    return NULL;
}

const Node *node_items(const Node *node, const char *field)
{
    const Node *list = node_field(node, field);
    return list ? list->first : NULL;
}

const char *node_text(const Node *node, const char *field)
{
    const Node *value = node_field(node, field);
    return value ? value->text : "";
}

int32_t node_int(const Node *node, const char *field)
{
    return (int32_t)node_oid(node, field);
}

uint32_t node_oid(const Node *node, const char *field)
{
    return (uint32_t)strtoll(node_text(node, field), NULL, 10);
}

bool node_bool(const Node *node, const char *field)
{
    return text_equal(node_text(node, field), "true");
}
