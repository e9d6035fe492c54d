/* What the parts of condition_bind() share. Each refuses what the source could judge otherwise than evaluate.c. */
#pragma once

#include "common/rules/condition/node.h"

typedef struct {
    const Table *table;
    const json_t *catalog; /* may be NULL */
    Arena *arena;
    bool *used;
    Error *error;
} Binder;

/* NULL for a constant. */
static inline const Column *binder_column(const Binder *binder, const Operand *operand)
{
    return operand->form == OPERAND_COLUMN ? &binder->table->columns[operand->column] : NULL;
}

NEVER_NULL const char *binder_describe(const Binder *binder, const Operand *operand);
/* For an operand that the catalog says too little of. Returns false. */
bool binder_refuse_unknown(const Binder *binder, const Operand *operand);

/* For a comparison of text whose operands all have kinds. It settles how they are read. */
MUST_CHECK bool bind_text_comparison(const Binder *binder, Condition *node);
MUST_CHECK bool bind_like(const Binder *binder, Condition *node);
/* Reads a constant as its kind. */
MUST_CHECK bool bind_constant(const Binder *binder, Operand *operand);
