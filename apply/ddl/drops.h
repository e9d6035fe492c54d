#pragma once

#include "apply/ddl/migration.h"

/* The first phase, while everything has its old name: undoes the ties that have gone, and drops all that nothing needs
 * any more. */
void drops_release(Migration *migration);
/* Drops the types, functions, sequences, extensions and schemas that were still in use then. */
void drops_finish(Migration *migration);
