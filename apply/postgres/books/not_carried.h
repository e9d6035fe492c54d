/* What the source has and the target lacks, for `status` and `cutover`. */
#pragma once

#include "common/json/tree.h"
#include "common/pg/connection.h"

/* object is the key, as people read it: `default of column public.t.c`. A second note of it replaces the first.
 * remedy, a sentence or the statement that mends it, may be NULL. */
MUST_CHECK bool not_carried_add(PGconn *target, const char *apply, const char *object, const char *reason,
                                const char *remedy, Error *error);
/* With a NULL object, everything. */
MUST_CHECK bool not_carried_clear(PGconn *target, const char *apply, const char *object, Error *error);
/* [{"object", "reason", "remedy"}] by object, which the caller owns. */
MUST_CHECK bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error);
