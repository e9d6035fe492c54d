/* Extensions, enums, domains, composites and ranges. */
#pragma once

#include "apply/ddl/migration.h"

void extensions_carry(Migration *migration);
/* Creates or alters a type, but for a domain's default and checks. False, with the refusal, if the target refuses. */
bool type_shape(Migration *migration, Change *change);
