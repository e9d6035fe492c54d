/* Roles, owners and grants in a dump. It does what apply/ddl/roles.h does for a load, but as the script runs. */
#pragma once

#include "apply/load/statement.h"

/* Comes before the calls below. */
void dump_add_owner_routines(Buffer *out);
/* Adds the statement with its owner. roles is source_facts.h's; those that it names are made first if they are missing,
 * and are noted in the object `provided`. */
void dump_add_statement(Buffer *out, const Statement *statement, const json_t *roles, json_t *provided);
/* Whether it holds grants, which then need not all succeed. */
bool dump_is_grant(const ScriptItem *item);
