/* The statements that the DDL trigger sent (docs/ddl.md). Each gives one part of an object as it now is, and may be
 * run again. */
#pragma once

#include "apply/ddl/migration.h"

void texts_carry(Migration *migration);
