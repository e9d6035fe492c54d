/* DDL on a type can change what a table's values read as, with no row written and the table's definition as it was. */
#pragma once

#include "dict/catalog/logical.h"

/* If the change renames an enum's labels or alters a composite's fields, marks each column that holds such values as
 * "reprinted" in `changes`. A table that has no change there gets an indirect one. */
void reprinted_mark(Database *database, const json_t *change, json_t *changes);
