/* Stored expressions as SQL that gives the same tree again, for an empty search_path. An expression with a part that is
 * not known here gets no SQL at all. */
#pragma once

#include "dict/expression/node.h"

/* An expression as docs/definitions.md has it, from a node of that column of the row. The node may be NULL. Its
 * variables are the columns of relation, or with 0 a domain's value. The caller owns the result. */
json_t *expression_tree(const Row *row, const char *column, const Node *node, uint32_t relation);
/* A partition's FOR VALUES or DEFAULT. */
MUST_CHECK bool expression_add_bound(Buffer *sql, Database *database, const Node *bound);

typedef struct {
    uint32_t type;
    uint32_t collation;
} ExpressionResult;

/* Either is 0 where the node does not say. */
ExpressionResult expression_result(const Node *node);
