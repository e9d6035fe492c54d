/* What a materialized view's rows are made from. */
#pragma once

#include "dict/catalog/database.h"

/* Its member of the catalog's "views" (docs/definitions.md). The caller owns it. */
json_t *view_reads(Database *database, uint32_t view);
/* Gives "reads" to a definition or reference, if it is a materialized view's. That is not stored with a definition,
 * since it changes with other objects. */
void view_reads_note(Database *database, json_t *tree);
/* The same for all that these DDL changes are about. */
void view_reads_note_changes(Database *database, json_t *changes);
