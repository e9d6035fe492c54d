/* The log has no old rows for a rewrite, so it does not show whether a USING has changed their keys. But ALTER TABLE
 * drops and remakes the index of each column whose type it sets, even to the type that it had. */
#pragma once

#include "common/queue/table.h"

/* The OID of the table from which a DDL change drops a unique constraint or index; else 0. */
uint32_t key_dropped_from(const json_t *change);
/* For such a change: whether that was on the columns by which the table's rows were found. */
bool key_was_replica_key(const json_t *change, const Table *table);
