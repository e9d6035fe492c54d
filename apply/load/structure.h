/* Makes the target's schema, in parts around the rows. */
#pragma once

#include "apply/load/indexes.h"

/* Roles, schemas, types, functions, tables and views. In history mode, only the history tables. */
MUST_CHECK bool structure_before_rows(Load *load, ScriptItem *script, Error *error);
/* Those of plain tables and partitions, with the keys that have one. */
Indexes structure_list_indexes(Load *load, ScriptItem *script);
/* Foreign keys, triggers and the rest, and the rows of materialized views. The load's carrier has any error. */
MUST_CHECK bool structure_after_indexes(Load *load, ScriptItem *script);
