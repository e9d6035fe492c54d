/* The tree of a condition. BETWEEN, IS TRUE and IS DISTINCT FROM are spelled out in these nodes by the parser. */
#pragma once

#include "common/rules/condition/collation.h"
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
    bool as_text;     /* a column with ::text */
    bool is_collated_c;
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
    bool caseless;        /* ILIKE, or LIKE on citext */
    bool like_needs_utf8; /* it cannot be matched with a value that has no UTF-8 form */
    bool ignores_fields;  /* IS NULL, but of a composite as a whole */
    bool is_collated_c;   /* one of its operands is */
    Folding folding;      /* for citext and ILIKE */
    Charset charset;
};

/* The type by which SQL chooses an operator. The value of a char(n) loses its padding when it is cast to text. */
static inline ScalarKind operand_sql_kind(const Operand *operand)
{
    return operand->as_text ? SCALAR_TEXT : operand->kind;
}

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
