/* Constraints and indexes. */
#pragma once

#include "apply/ddl/migration.h"

/* A change of type, or REINDEX CONCURRENTLY, gives these new oids on the source. Marks the drops that the target can
 * spare, because the same thing is made again. */
void indexes_keep_if_made_again(Migration *migration);
/* Before the tables: a domain takes no new check once a column holds it inside a composite or a range. */
void domain_checks_try(Migration *migration);
/* Indexes, and all constraints but foreign keys. */
void indexes_carry(Migration *migration);
/* These wait in the backlog if a table has yet to get its rewritten rows. */
void foreign_keys_carry(Migration *migration);
