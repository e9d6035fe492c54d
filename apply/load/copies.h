/* The target's copies of tables that a load takes while the apply is behind, or under edited rules (pending.h). */
#pragma once

#include "apply/load/load.h"

/* Whether the copy is on the target, under whatever name. */
bool copies_find(const Load *load, const PendingTable *table);
/* Whether the table that the target has under this one's name was made or filled by this apply. */
bool copies_is_own(const Load *load, const LoadTable *table);
/* Refuses, unless the request allows it, to discard a copy that may hold rows which the source does not. */
MUST_CHECK bool copies_check_discard(Load *load, const PendingTable *table, TableName copy, Error *error);
/* Refuses to drop a table if the target's own row security would go with it. */
MUST_CHECK bool copies_check_stays_closed(Load *load, const Table *copy, Error *error);
/* For a table whose rows are to be replaced, if it has other writers: keeps to this source's rows, or refuses. */
MUST_CHECK bool copies_spare_others(Load *load, LoadTable *table, Error *error);
/* The same for an extension's table, or one that an interrupted load made, which would be emptied before it is filled.
 */
MUST_CHECK bool copies_fill_beside_others(Load *load, LoadTable *table, Error *error);
/* Takes back an interrupted load (journal.h), but nothing that another apply has put into its tables since. */
MUST_CHECK bool copies_undo_load(Load *load, Error *error);

/* Lists in load->old_copies those whose rename or drop will now be passed over, and chooses the tables that go with
 * them. A table that had one of them as `existing` has none any more. */
MUST_CHECK bool copies_list_old(Load *load, Error *error);
/* Drops them, and lets the apply pass over the changes of the chosen tables. */
MUST_CHECK bool copies_drop_old(Load *load, Error *error);
