/* What each file of a database holds, and how to decode its rows: made on demand, and forgotten when DDL touches it. */
#pragma once

#include "dict/catalog/logical.h"

/* *version rises whenever it forgets a relation. */
NEVER_NULL RelationCache *relations_new(uint64_t *version);
void relations_free(RelationCache *cache); /* accepts NULL */

/* With DDL pending, what a relation depends on is not recorded yet. It then lasts until relations_forget_passing(). */
NEVER_NULL const Relation *relations_by_file(Database *database, CatalogFile file, bool ddl_pending);
NEVER_NULL const Relation *relations_by_oid(Database *database, uint32_t oid, bool ddl_pending);

void relations_forget(RelationCache *cache, uint32_t oid);
void relations_forget_passing(RelationCache *cache);
void relations_forget_all(RelationCache *cache);

/* Takes an update of pg_class before it is applied, and says whether it swaps in a new heap that got no rows. */
bool relations_swap_empties(const Row *old_row, const Row *new_row);
