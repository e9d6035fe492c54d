#pragma once

#include "apply/ddl/migration.h"

/* Gives every object and column its new name and schema, and creates the new schemas. Names may be swapped or reused
 * within one entry, so each goes by way of a temporary one. */
void renames_apply(Migration *migration);

/* A name that nothing on the target has, for an object or a column on its way. */
const char *temporary_name(Carrier *carrier, int64_t number);
