#include "common/rules/condition/node.h"

/* In this order, NOT is a subtraction from TRUTH_TRUE. */
typedef enum {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
} Truth;

typedef struct {
    const Value *values;
    const Operand *unreadable; /* a column whose value was not of its type */
    Buffer lowered[2];         /* for each side of a comparison */
} Row;

static Truth truth_of(bool value)
{
    return value ? TRUTH_TRUE : TRUTH_FALSE;
}

static bool is_null(const Operand *operand, const Row *row)
{
    return operand->form == OPERAND_COLUMN ? row->values[operand->column].state == VALUE_NULL
                                           : operand->form == OPERAND_NULL;
}

/* NULL for SQL's null. */
static const Scalar *scalar_of(const Condition *node, const Operand *operand, Row *row, Scalar *room)
{
    if (is_null(operand, row))
        return NULL;
    if (operand->form != OPERAND_COLUMN)
        return &operand->constant;
    const Value *value = &row->values[operand->column];
    if (value->state != VALUE_UNDECODED && scalar_read(operand->kind, value->data, value->size, room) &&
        (!node->labels || label_rank(node->labels, room) >= 0))
        return room;
    row->unreadable = operand;
    return NULL;
}

static bool lacks_utf8_form(const Operand *operand, const Row *row)
{
    return operand->form == OPERAND_COLUMN && row->values[operand->column].state == VALUE_BYTES;
}

static void lower_case(const Condition *node, const Operand *operand, const Row *row, Buffer *lowered, Scalar *scalar)
{
    buffer_clear(lowered);
    folding_add_lower(lacks_utf8_form(operand, row) ? FOLDING_ASCII : node->folding, scalar->text, scalar->size,
                      lowered);
    *scalar = (Scalar){.text = buffer_text(lowered), .size = lowered->size};
}

static const Scalar *side_of(const Condition *node, size_t index, Row *row, Scalar *room)
{
    const Operand *operand = &node->operands[index];
    const Scalar *scalar = scalar_of(node, operand, row, room);
    if (scalar == room && node->compared_as == SCALAR_CASELESS)
        lower_case(node, operand, row, &row->lowered[index > 0], room);
    return scalar;
}

static Truth evaluate_comparison(const Condition *node, Row *row)
{
    Scalar rooms[2];
    const Scalar *left = side_of(node, 0, row, &rooms[0]);
    Truth truth = left ? TRUTH_FALSE : TRUTH_UNKNOWN;
    for (size_t i = 1; left && i < node->operand_count; i++) {
        const Scalar *right = side_of(node, i, row, &rooms[1]);
        if (!right) {
            truth = TRUTH_UNKNOWN;
            continue;
        }
        int order = node->labels ? label_rank(node->labels, left) - label_rank(node->labels, right)
                                 : scalar_compare(node->compared_as, left, right);
        /* Text that could not be converted may happen to have the bytes of text that was. */
        if (order == 0 && charset_is_converted(node->charset))
            order = lacks_utf8_form(node->operands, row) != lacks_utf8_form(&node->operands[i], row);
        if (node->orders & (order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL))
            return TRUTH_TRUE;
    }
    return truth;
}

static Truth evaluate_like(const Condition *node, Row *row)
{
    const Operand *operand = node->operands;
    Scalar text = {0};
    if (!scalar_of(node, operand, row, &text))
        return TRUTH_UNKNOWN;
    if (node->like_needs_utf8 && lacks_utf8_form(operand, row)) {
        row->unreadable = operand;
        return TRUTH_UNKNOWN;
    }
    /* LIKE sees the padding of a char(n). */
    if (!operand->as_text)
        text.size = row->values[operand->column].size;
    if (node->caseless)
        lower_case(node, operand, row, row->lowered, &text);
    const bool utf8 = !lacks_utf8_form(operand, row) && node->charset != CHARSET_BYTES;
    return truth_of(glob_matches(node->like, text.text, text.size, utf8));
}

static Truth evaluate(const Condition *node, Row *row);

static Truth evaluate_list(const Condition *node, Row *row, Truth decisive)
{
    Truth truth = TRUTH_TRUE - decisive;
    for (const Condition *child = node->child; child && truth != decisive; child = child->next) {
        const Truth part = evaluate(child, row);
        if (part == decisive || part == TRUTH_UNKNOWN)
            truth = part;
    }
    return truth;
}

static Truth evaluate(const Condition *node, Row *row)
{
    switch (node->kind) {
    case NODE_AND:
        return evaluate_list(node, row, TRUTH_FALSE);
    case NODE_OR:
        return evaluate_list(node, row, TRUTH_TRUE);
    case NODE_NOT:
        return TRUTH_TRUE - evaluate(node->child, row);
    case NODE_IS_TRUE:
        return truth_of(evaluate(node->child, row) == TRUTH_TRUE);
    case NODE_IS_NULL:
        return truth_of(is_null(node->operands, row));
    case NODE_COMPARE:
        return evaluate_comparison(node, row);
    case NODE_LIKE:
        return evaluate_like(node, row);
    }
    return TRUTH_UNKNOWN;
}

bool condition_holds(const Condition *bound, const Table *table, const Value *row, bool *holds, Error *error)
{
    Row judged = {.values = row};
    *holds = evaluate(bound, &judged) == TRUTH_TRUE;
    buffer_free(&judged.lowered[0]);
    buffer_free(&judged.lowered[1]);
    if (!judged.unreadable)
        return true;
    const size_t column = judged.unreadable->column;
    if (row[column].state == VALUE_UNDECODED)
        return value_refuse_undecoded(table, column, error);
    return error_set(error, ERROR_UNSUPPORTED, "Change the rule's condition.",
                     "a condition cannot compare a value in column \"%s\" of \"%s.%s\" as %s", judged.unreadable->text,
                     table->schema, table->name, scalar_sql_type(judged.unreadable->kind));
}
