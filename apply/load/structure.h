/* Makes the target's schema, in two parts around the rows. */
#pragma once

#include "apply/load/script.h"

/* Roles, schemas, types, functions, tables and views. In history mode, only the history tables. */
MUST_CHECK bool structure_before_rows(Load *load, ScriptItem *script, Error *error);
/* Indexes, in parallel; then foreign keys, triggers and the rest, and the rows of materialized views. */
MUST_CHECK bool structure_after_rows(Load *load, ScriptItem *script, Error *error);
