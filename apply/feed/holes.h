/* What capture's holes (common/queue/holes.h) mean for one consumer. */
#pragma once

#include "apply/feed/binding.h"
#include "common/queue/holes.h"

/* The member of a record's "extra" whose keys are what `placer accept` has taken as it is. */
#define ACCEPTED_OMISSIONS "accepted_omissions"

typedef struct {
    char text[96];
} HoleKey;

HoleKey hole_key(const json_t *hole);
/* Whether the consumer lacks changes by it, and has been neither loaded nor accepted since. If so, fills in *problem.
 * Only a home that mines knows the tables by the names that a hole has. */
bool hole_affects(const json_t *hole, const Binding *binding, const Consumer *consumer, bool knows_tables,
                  Error *problem);

/* Finds the first commit that the consumer must not take, since one of its tables would go on with a hole in it, and
 * the error to stop with. *scn is SCN_MAX if there is none. */
MUST_CHECK bool holes_find_stop(const Binding *binding, const json_t *source, Scn *scn, Error *stop, Error *error);
