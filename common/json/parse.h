#pragma once

#include <jansson.h>

/* JSON that a server wrote. Its strings keep their bytes even where those are not UTF-8, as in a SQL_ASCII database;
 * such bytes in a member's name, and \u escapes past ASCII, are not supported. NULL if it is malformed. The caller owns
 * the result. */
json_t *tree_parse(const char *text);
