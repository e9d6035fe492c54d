/* Sequences' definitions, and with them identity columns. Their values are sequence_values.h's. */
#pragma once

#include "apply/ddl/migration.h"

/* Under the old names: frees the sequences that leave their columns, since a default may still need one, and ends the
 * identities that are dropped. */
void sequences_disown(Migration *migration);
/* After the tables, and before the defaults that name the sequences. */
void sequences_carry(Migration *migration);
