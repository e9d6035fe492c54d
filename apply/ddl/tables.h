/* Tables, and their ties to parents. */
#pragma once

#include "apply/ddl/migration.h"

/* Whether the change creates or alters a table whose structure comes from the dictionary. */
bool table_is_carried(const Change *table);

/* Undoes partitioning and inheritance that have ended, under the old names. */
void tables_detach(Migration *migration);
/* Creates a table or shapes its columns. False, with the refusal, if the target refuses. */
bool table_shape(Migration *migration, Change *table);
/* After the tables have their own constraints and indexes, which the parent's then adopt. */
void tables_attach(Migration *migration);
/* Replica identity, storage parameters, row security and logging. */
void tables_carry_settings(Migration *migration);
