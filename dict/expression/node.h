/* PostgreSQL's stored node trees, such as {OPEXPR :opno 96 :args ({VAR ...} {CONST ...})}. Fields are found by name, so
 * one reader serves every version. A missing field reads as NULL, "" or 0, and so does any field of NULL. */
#pragma once

#include "dict/catalog/row.h"

typedef struct Node Node;

struct Node {
    const char *field; /* its name in the node that holds it, or NULL */
    const char *text;  /* a node's type, or a plain value; "" for a list */
    Node *first;       /* a node's fields, or a list's items */
    Node *next;
    Datum bytes; /* of a constant's value */
};

/* NULL if the text is malformed or nested too deeply. Everything lives in the arena. */
const Node *node_parse(const char *text, size_t size, Arena *arena);
/* NULL too if the column is null or out of line. */
const Node *node_from_column(const Row *row, const char *column, Arena *arena);

bool node_is(const Node *node, const char *type);
/* NULL if the field is empty. */
const Node *node_field(const Node *node, const char *field);
/* The first item of a list. */
const Node *node_items(const Node *node, const char *field);
NEVER_NULL const char *node_text(const Node *node, const char *field);
int32_t node_int(const Node *node, const char *field);
uint32_t node_oid(const Node *node, const char *field);
bool node_bool(const Node *node, const char *field);
