/* A load puts a table into the schema that it has by then. The rename or drop of a schema that the apply reaches
 * afterwards must not take that table along, as it would when two schemas have swapped names. */
#pragma once

#include "apply/ddl/migration.h"

/* Leaves such a schema its name. What else the entry moves with it then moves by itself. */
void loaded_schemas_keep(Migration *migration, const Transaction *transaction);
