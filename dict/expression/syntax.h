/* Functions that SQL writes with keywords, as in TRIM(BOTH FROM name). PostgreSQL remembers which form was typed. */
#pragma once

#include "dict/expression/node.h"

/* In the result $1 stands for the first argument, #1 for it as a bare literal, and @1 for it as a keyword. NULL if a
 * plain call must do. */
const char *syntax_of_call(Database *database, const Node *call);
