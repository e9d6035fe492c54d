/* Makes one table of the target equal to the source's, inside the target's open transaction.
 *
 * Every wrong row is deleted before any right one is inserted, so rows that have swapped a unique value do not clash.
 * Meanwhile the right ones wait in scratch files. A changed row keeps its values in columns that are not compared. */
#pragma once

#include "apply/compare/differences.h"

typedef struct Mender Mender;

/* Borrows the pair and the folder. */
NEVER_NULL Mender *mender_new(const Pair *pair, LoadStamp stamp, const char *scratch_folder);
void mender_free(Mender *mender); /* accepts NULL */
MUST_CHECK bool mender_add(Mender *mender, const Difference *difference, Error *error);
MUST_CHECK bool mender_finish(Mender *mender, Error *error);
