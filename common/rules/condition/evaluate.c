#include "common/rules/condition/node.h"

#include <ctype.h>
#include <stdlib.h>

/* In this order, NOT is a subtraction from TRUTH_TRUE. */
typedef enum {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE,
} Truth;

typedef struct {
    const Value *values;
    const Operand *unreadable; /* a column whose value was not of its type */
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

static Truth evaluate_comparison(const Condition *node, Row *row)
{
    Scalar rooms[2];
    const Scalar *left = scalar_of(node, &node->operands[0], row, &rooms[0]);
    Truth truth = left ? TRUTH_FALSE : TRUTH_UNKNOWN;
    for (size_t i = 1; left && i < node->operand_count; i++) {
        const Scalar *right = scalar_of(node, &node->operands[i], row, &rooms[1]);
        if (!right) {
            truth = TRUTH_UNKNOWN;
            continue;
        }
        const int order = node->labels ? label_rank(node->labels, left) - label_rank(node->labels, right)
                                       : scalar_compare(node->compared_as, left, right);
        if (node->orders & (order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL))
            return TRUTH_TRUE;
    }
    return truth;
}

static Truth evaluate_like(const Condition *node, Row *row)
{
    Scalar room;
    if (!scalar_of(node, node->operands, row, &room))
        return TRUTH_UNKNOWN;
    /* The value itself, since LIKE sees the padding of a char(n). */
    const Value *value = &row->values[node->operands->column];
    const bool utf8 = value->state == VALUE_TEXT;
    if (!node->caseless)
        return truth_of(glob_matches(node->like, value->data, value->size, utf8));

    char *lowered = memory_alloc(value->size + 1);
    for (size_t i = 0; i < value->size; i++)
        lowered[i] = (char)tolower((unsigned char)value->data[i]);
    const bool matches = glob_matches(node->like, lowered, value->size, utf8);
    free(lowered);
    return truth_of(matches);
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
    if (!judged.unreadable)
        return true;
    const size_t column = judged.unreadable->column;
    if (row[column].state == VALUE_UNDECODED)
        return value_refuse_undecoded(table, column, error);
    return error_set(error, ERROR_UNSUPPORTED, "Change the rule's condition.",
                     "a condition cannot compare a value in column \"%s\" of \"%s.%s\" as %s", judged.unreadable->text,
                     table->schema, table->name, scalar_sql_type(judged.unreadable->kind));
}
