/* A load brings rows with the labels that the source's enums have now, while the target's enums are where the apply
 * left them. For this folder only. */
#pragma once

#include "apply/load/load.h"

/* Refuses a load of some tables ahead of a label's rename: the apply still has changes with the old name. Call it once
 * the tables are selected. */
MUST_CHECK bool enums_check(Load *load, Error *error);
/* Gives the target's enums the labels that the source has added or renamed since. Call it once the books are open. */
MUST_CHECK bool enums_align(Load *load, Error *error);
