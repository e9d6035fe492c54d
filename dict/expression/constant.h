#pragma once

#include "dict/expression/node.h"

/* A CONST node's value alone: NULL, or a quoted literal. False if its type has no decoder. */
MUST_CHECK bool constant_add_literal(Buffer *sql, Database *database, const Node *constant);
/* With whatever it takes to be read as its own type and collation. */
MUST_CHECK bool constant_add(Buffer *sql, Database *database, const Node *constant);
