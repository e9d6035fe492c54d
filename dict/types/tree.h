/* Printing expression trees without recursion, so that their depth needs no limit. A node's printer appends what leads
 * it, and defers the rest: its children, and the text between and after them. */
#pragma once

#include "dict/types/codec.h"

typedef struct Tree Tree;

/* What node and context mean is up to the type. */
typedef bool NodeOutput(Tree *tree, size_t node, unsigned context, Buffer *out);

struct Tree {
    Renderer *renderer;
    Datum nodes;
    Datum strings;
    size_t visits_left; /* stops a damaged tree whose nodes share children */
};

void tree_defer_text(Tree *tree, const char *text);
void tree_defer_node(Tree *tree, NodeOutput *output, size_t node, unsigned context);
bool tree_print(Tree *tree, NodeOutput *output, unsigned context, Buffer *out); /* from node 0 */

/* tsquery and ltxtquery: a count, nodes of QUERY_NODE_SIZE bytes, and their words. An operator's right operand is the
 * node after it. */
enum {
    QUERY_NODE_SIZE = 12
};

bool tree_of_query(const Input *input, Tree *tree);
/* NULL if there is no such node. */
const uint8_t *tree_query_node(const Tree *tree, size_t node);
/* The word that starts at offset, without its NUL. */
bool tree_query_word(const Tree *tree, size_t offset, Datum *word);
