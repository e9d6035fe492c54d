/* A function in a check, an index or a generated column often names others without their schema, and so fails on
 * placer's empty search_path. It gets the target role's own, less each schema in which a role that is not trusted could
 * have put a namesake of anything. */
#pragma once

#include "common/base/buffer.h"

/* Statements that set the session's search_path so. */
void code_path_add_always(Buffer *sql, const char *trusted_roles);
/* The same if writing a row can run such a function; else they empty it. Run them again after any DDL. */
void code_path_add_for_rows(Buffer *sql, const char *trusted_roles);
