/* What lets a capture of the target tell the books from a user's tables of the same names (common/pg/own_objects.h). */
#pragma once

#include "common/pg/connection.h"

/* Gives the books their seal, and keeps roles that may write any table from writing tags. It changes nothing if both
 * are in place. */
MUST_CHECK bool books_seal(PGconn *target, Error *error);
