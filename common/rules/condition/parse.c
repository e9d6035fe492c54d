#include "common/rules/condition/node.h"

#define CONDITION_HINT \
    "A condition compares columns and constants with =, <>, <, <=, >, >=, in, between, like and is null, joined by " \
    "and, or and not. It has no functions or arithmetic."

enum {
    MAX_DEPTH = 100
};

typedef struct {
    Scanner *scanner;
    Error *error;
    int depth;
} Parser;

static Condition *parse_or(Parser *parser);

static Condition *new_parent(Parser *parser, NodeKind kind, Condition *child)
{
    Condition *node = arena_zeroed(parser->scanner->arena, 1, sizeof *node);
    node->kind = kind;
    node->child = child;
    return node;
}

static Condition *new_pair(Parser *parser, NodeKind kind, Condition *first, Condition *second)
{
    first->next = second;
    return new_parent(parser, kind, first);
}

static Condition *new_test(Parser *parser, NodeKind kind, const Operand *operands, size_t count)
{
    Condition *node = new_parent(parser, kind, NULL);
    node->operands = arena_alloc(parser->scanner->arena, count * sizeof *operands);
    memcpy(node->operands, operands, count * sizeof *operands);
    node->operand_count = count;
    return node;
}

static Condition *new_comparison(Parser *parser, Operand left, unsigned orders, Operand right)
{
    Condition *node = new_test(parser, NODE_COMPARE, (Operand[]){left, right}, 2);
    node->orders = orders;
    return node;
}

static Condition *negated_if(Parser *parser, bool negate, Condition *node)
{
    return node && negate ? new_parent(parser, NODE_NOT, node) : node;
}

static Operand boolean_constant(bool value)
{
    return (Operand){.form = OPERAND_STRING, .text = value ? "true" : "false", .kind = SCALAR_BOOLEAN};
}

static bool parse_type(Parser *parser, ScalarKind *kind)
{
    Scanner before = *parser->scanner;
    const char *name = NULL;
    if (!scanner_name(parser->scanner, "a type", &name, parser->error))
        return false;
    *kind = scalar_kind_named(name);
    return *kind != SCALAR_NONE ||
           scanner_error(&before, parser->error, "Leave the type out: a constant takes the type of its column.",
                         "a constant cannot be given the type \"%s\"", name);
}

static bool parse_string(Parser *parser, Operand *operand)
{
    operand->form = OPERAND_STRING;
    return scanner_quoted(parser->scanner, &operand->text, parser->error) &&
           (!scanner_accept(parser->scanner, "::") || parse_type(parser, &operand->kind));
}

static bool at_reserved_word(Scanner ahead)
{
    static const char *const WORDS[] = {"and", "or", "not", "in", "like", "is", "select", "case"};
    for (size_t i = 0; i < LENGTH_OF(WORDS); i++)
        if (scanner_accept(&ahead, WORDS[i]))
            return true;
    return false;
}

static bool parse_column_cast(Parser *parser, Operand *operand)
{
    operand->as_text = scanner_accept(parser->scanner, "::");
    return !operand->as_text || scanner_accept(parser->scanner, "text") ||
           scanner_expected(parser->scanner, "\"text\"", "A column can be cast to text, and to no other type.",
                            parser->error);
}

static bool parse_collation(Parser *parser, Operand *operand)
{
    if (!scanner_accept(parser->scanner, "collate"))
        return true;
    Scanner before = *parser->scanner;
    const char *name = NULL;
    if (!scanner_name(parser->scanner, "a collation", &name, parser->error))
        return false;
    operand->is_collated_c = true;
    return strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 ||
           scanner_error(&before, parser->error, "Write collate \"C\", in double quotes, which compares by bytes.",
                         "a condition cannot use collation \"%s\"", name);
}

static bool parse_named_operand(Parser *parser, Operand *operand)
{
    Scanner *scanner = parser->scanner;
    Scanner before = *scanner;
    if (at_reserved_word(before))
        return scanner_expected(scanner, "a column or a constant", CONDITION_HINT, parser->error);
    if (!scanner_name(scanner, "a column or a constant", &operand->text, parser->error))
        return false;
    if (scanner_peek(scanner) == '(')
        return scanner_error(&before, parser->error, CONDITION_HINT, "a condition cannot call a function");
    if (scanner_peek(scanner) != '\'')
        return parse_column_cast(parser, operand);
    *scanner = before; /* date '2026-01-05' */
    return parse_type(parser, &operand->kind) && parse_string(parser, operand);
}

static bool parse_operand(Parser *parser, Operand *operand)
{
    Scanner *scanner = parser->scanner;
    *operand = (Operand){.form = OPERAND_COLUMN, .text = scanner_number(scanner)};
    if (operand->text)
        operand->form = OPERAND_NUMBER;
    else if (scanner_accept(scanner, "null"))
        operand->form = OPERAND_NULL;
    else if (scanner_accept(scanner, "true"))
        *operand = boolean_constant(true);
    else if (scanner_accept(scanner, "false"))
        *operand = boolean_constant(false);
    else
        return (scanner_peek(scanner) == '\'' ? parse_string(parser, operand) : parse_named_operand(parser, operand)) &&
               parse_collation(parser, operand);
    return true;
}

/* As in SQL, the constants are compared as one list, and each column by itself. */
static Condition *parse_in(Parser *parser, Operand left)
{
    Buffer operands = {0};
    Condition *any = new_parent(parser, NODE_OR, NULL);
    Condition **link = &any->child;
    bool parsed = scanner_expect(parser->scanner, "(", parser->error);
    buffer_add(&operands, &left, sizeof left);
    for (bool more = parsed; more; more = parsed && scanner_accept(parser->scanner, ",")) {
        Operand item;
        parsed = parse_operand(parser, &item);
        if (item.form == OPERAND_COLUMN) {
            *link = new_comparison(parser, left, ORDER_EQUAL, item);
            link = &(*link)->next;
        } else {
            buffer_add(&operands, &item, sizeof item);
        }
    }
    if (operands.size > sizeof left) {
        *link = new_test(parser, NODE_COMPARE, (const Operand *)operands.data, operands.size / sizeof left);
        (*link)->orders = ORDER_EQUAL;
    }
    buffer_free(&operands);
    return parsed && scanner_expect(parser->scanner, ")", parser->error) ? any : NULL;
}

static Condition *new_range(Parser *parser, Operand value, Operand low, Operand high)
{
    return new_pair(parser, NODE_AND, new_comparison(parser, value, ORDER_GREATER | ORDER_EQUAL, low),
                    new_comparison(parser, value, ORDER_LESS | ORDER_EQUAL, high));
}

static Condition *parse_between(Parser *parser, Operand left)
{
    const bool symmetric = scanner_accept(parser->scanner, "symmetric");
    Operand first;
    Operand second;
    if (!parse_operand(parser, &first) || !scanner_expect(parser->scanner, "and", parser->error) ||
        !parse_operand(parser, &second))
        return NULL;
    Condition *range = new_range(parser, left, first, second);
    return symmetric ? new_pair(parser, NODE_OR, range, new_range(parser, left, second, first)) : range;
}

static bool parse_plain_string(Parser *parser, const char *what, const char **text)
{
    if (scanner_peek(parser->scanner) != '\'')
        return scanner_expected(parser->scanner, what, NULL, parser->error);
    return scanner_quoted(parser->scanner, text, parser->error);
}

/* NULL if the pattern ends in its escape. */
static Glob like_as_glob(const char *like, char escape, Arena *arena)
{
    Buffer glob = {0};
    for (; *like && (*like != escape || like[1]); like++) {
        if (*like == escape)
            glob_add_plain(&glob, *++like);
        else if (*like == '%' || *like == '_')
            buffer_add_char(&glob, *like == '%' ? '*' : '?');
        else
            glob_add_plain(&glob, *like);
    }
    const Glob result = *like ? NULL : arena_string(arena, buffer_text(&glob));
    buffer_free(&glob);
    return result;
}

static Condition *parse_like(Parser *parser, Operand left, bool caseless)
{
    Scanner before = *parser->scanner;
    const char *pattern = "";
    const char *escape = "\\";
    if (!parse_plain_string(parser, "a pattern in single quotes", &pattern) || !parse_collation(parser, &left) ||
        (scanner_accept(parser->scanner, "escape") && !parse_plain_string(parser, "a quoted character", &escape)))
        return NULL;
    if (strlen(escape) > 1) {
        scanner_error(&before, parser->error, NULL, "the escape must be one ASCII character");
        return NULL;
    }
    Condition *node = new_test(parser, NODE_LIKE, &left, 1);
    node->caseless = caseless;
    node->like = like_as_glob(pattern, escape[0], parser->scanner->arena);
    if (!node->like)
        scanner_error(&before, parser->error, NULL, "a pattern cannot end with its escape character");
    return node->like ? node : NULL;
}

static Condition *new_whole_null_test(Parser *parser, Operand operand)
{
    Condition *node = new_test(parser, NODE_IS_NULL, &operand, 1);
    node->ignores_fields = true;
    return node;
}

static Condition *parse_not_distinct(Parser *parser, Operand left)
{
    Operand right;
    if (!scanner_expect(parser->scanner, "from", parser->error) || !parse_operand(parser, &right))
        return NULL;
    if (right.form == OPERAND_NULL)
        return new_whole_null_test(parser, left);
    return new_pair(parser, NODE_OR, new_parent(parser, NODE_IS_TRUE, new_comparison(parser, left, ORDER_EQUAL, right)),
                    new_pair(parser, NODE_AND, new_whole_null_test(parser, left), new_whole_null_test(parser, right)));
}

static Condition *parse_is(Parser *parser, Operand left)
{
    Scanner *scanner = parser->scanner;
    const bool negate = scanner_accept(scanner, "not");
    if (scanner_accept(scanner, "null"))
        return negated_if(parser, negate, new_test(parser, NODE_IS_NULL, &left, 1));
    if (scanner_accept(scanner, "distinct"))
        return negated_if(parser, !negate, parse_not_distinct(parser, left));

    const bool wanted = scanner_accept(scanner, "true");
    if (!wanted && !scanner_accept(scanner, "false")) {
        scanner_expected(scanner, "\"null\", \"true\", \"false\" or \"distinct from\"", NULL, parser->error);
        return NULL;
    }
    Condition *equal = new_comparison(parser, left, ORDER_EQUAL, boolean_constant(wanted));
    return negated_if(parser, negate, new_parent(parser, NODE_IS_TRUE, equal));
}

static unsigned accept_comparison(Scanner *scanner)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } SIGNS[] = {{"<>", ORDER_LESS | ORDER_GREATER},
                 {"!=", ORDER_LESS | ORDER_GREATER},
                 {"<=", ORDER_LESS | ORDER_EQUAL},
                 {">=", ORDER_GREATER | ORDER_EQUAL},
                 {"<", ORDER_LESS},
                 {">", ORDER_GREATER},
                 {"=", ORDER_EQUAL}};
    for (size_t i = 0; i < LENGTH_OF(SIGNS); i++)
        if (scanner_accept(scanner, SIGNS[i].sign))
            return SIGNS[i].orders;
    return 0;
}

static Condition *parse_test(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    Operand left;
    Operand right;
    if (!parse_operand(parser, &left))
        return NULL;
    const unsigned orders = accept_comparison(scanner);
    if (orders)
        return parse_operand(parser, &right) ? new_comparison(parser, left, orders, right) : NULL;
    if (scanner_accept(scanner, "is"))
        return parse_is(parser, left);

    const bool negate = scanner_accept(scanner, "not");
    if (scanner_accept(scanner, "in"))
        return negated_if(parser, negate, parse_in(parser, left));
    if (scanner_accept(scanner, "between"))
        return negated_if(parser, negate, parse_between(parser, left));
    const bool caseless = scanner_accept(scanner, "ilike");
    if (caseless || scanner_accept(scanner, "like"))
        return negated_if(parser, negate, parse_like(parser, left, caseless));
    if (!negate)
        return new_comparison(parser, left, ORDER_EQUAL, boolean_constant(true));
    scanner_expected(scanner, "\"in\", \"between\" or \"like\"", CONDITION_HINT, parser->error);
    return NULL;
}

static Condition *parse_not(Parser *parser)
{
    if (parser->depth == MAX_DEPTH) {
        scanner_error(parser->scanner, parser->error, NULL, "a condition may nest at most %d deep", MAX_DEPTH);
        return NULL;
    }
    Condition *node = NULL;
    parser->depth++;
    if (scanner_accept(parser->scanner, "not")) {
        node = negated_if(parser, true, parse_not(parser));
    } else if (scanner_accept(parser->scanner, "(")) {
        node = parse_or(parser);
        if (node && !scanner_expect(parser->scanner, ")", parser->error))
            node = NULL;
    } else {
        node = parse_test(parser);
    }
    parser->depth--;
    return node;
}

static Condition *parse_list(Parser *parser, NodeKind kind, const char *word, Condition *(*parse_item)(Parser *))
{
    Condition *first = parse_item(parser);
    Condition *last = first;
    while (last && scanner_accept(parser->scanner, word)) {
        last->next = parse_item(parser);
        last = last->next;
    }
    return last && last != first ? new_parent(parser, kind, first) : last;
}

static Condition *parse_and(Parser *parser)
{
    return parse_list(parser, NODE_AND, "and", parse_not);
}

static Condition *parse_or(Parser *parser)
{
    return parse_list(parser, NODE_OR, "or", parse_and);
}

bool condition_parse(Scanner *scanner, const Condition **condition, Error *error)
{
    Parser parser = {.scanner = scanner, .error = error};
    *condition = parse_or(&parser);
    return *condition && (!scanner_peek(scanner) ||
                          scanner_expected(scanner, "\"and\", \"or\" or the end of the line", CONDITION_HINT, error));
}
