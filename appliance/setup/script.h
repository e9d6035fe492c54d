/* A plan as the shell script that carries it out. `--script` prints the very text that is otherwise run. */
#pragma once

#include "common/json/tree.h"

/* Quoted, unless it needs none. */
void shell_add_word(Buffer *out, const char *word);
/* `now` holds the variables that belong to this run and are never stored; its "action" is the function to call. */
void script_render(Buffer *out, const json_t *plan, const json_t *now);
/* Becomes the shell that runs it, and so returns only on failure. */
MUST_CHECK bool script_execute(const Buffer *script, Error *error);
