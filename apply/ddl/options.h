#pragma once

#include "apply/ddl/change.h"

/* "RESET (…), SET (…)" for ALTER TABLE or ALTER INDEX, from the two definitions' storage parameters. */
const char *options_action(Carrier *carrier, const Change *change);
