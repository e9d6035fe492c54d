/* The tree of a condition. BETWEEN, IS TRUE and IS DISTINCT FROM are spelled out in these nodes by the parser. */
#pragma once

#include "common/rules/condition/condition.h"
#include "common/rules/condition/scalar.h"

typedef enum {
    NODE_AND,
    NODE_OR,
    NODE_NOT,
    NODE_IS_TRUE,
    NODE_IS_NULL,
    NODE_COMPARE, /* true if any of the other operands compares with the first, so IN is one too */
    NODE_LIKE,
} NodeKind;

/* The outcomes that satisfy a comparison. */
enum {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
};

typedef enum {
    OPERAND_COLUMN,
    OPERAND_NULL,
    OPERAND_STRING,
    OPERAND_NUMBER,
} OperandForm;

typedef struct {
    OperandForm form;
    const char *text; /* a column's name, or a constant */
    ScalarKind kind;  /* before binding, only a constant's stated type */
    size_t column;
    Scalar constant;
} Operand;

struct Condition {
    NodeKind kind;
    Condition *child; /* the first, for AND, OR, NOT and IS TRUE */
    Condition *next;  /* among its parent's children */

    Operand *operands;
    size_t operand_count;
    unsigned orders;
    ScalarKind compared_as;
    const json_t *labels; /* for ordering an enum */
    Glob like;
    bool caseless; /* ILIKE, or LIKE on citext */
};

static inline bool node_needs_order(const Condition *node)
{
    return node->orders != ORDER_EQUAL && node->orders != (ORDER_LESS | ORDER_GREATER);
}

/* The label's place in its enum; -1 if there is no such label. */
static inline int label_rank(const json_t *labels, const Scalar *label)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const char *known = tree_text_or_empty(json_array_get(labels, i), "label");
        if (strlen(known) == label->size && memcmp(known, label->text, label->size) == 0)
            return (int)i;
    }
    return -1;
}

static inline bool text_is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}
