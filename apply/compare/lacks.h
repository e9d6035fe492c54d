/* What a source has that apply never carries, or has not carried. Each is {"object", "reason", "remedy"}, in an array.
 */
#pragma once

#include "apply/load/inventory.h"
#include "apply/postgres/settings.h"

/* Takes the object's text, which was allocated. A second lack of one object is left out. remedy may be NULL. */
void lacks_add(json_t *lacks, char *object, const char *reason, const char *remedy);

/* Adds unlogged tables, large objects, tables that were added to an extension, and owners and grants that differ. */
MUST_CHECK bool lacks_find(const ApplySettings *settings, const Inventory *inventory, PGconn *target, json_t *lacks,
                           Error *error);
