/* The cluster's databases as capture last saw them. It is the member "census" of capture's facts and of source.json:
 *
 *   {"system_id": "7301…",
 *    "databases": [{"oid": 16384, "name": "app", "is_new": false}],   by their present names, captured or not
 *    "gone": {"app": "0/3000100"}}       captured ones that the source has dropped, with the end of their build
 *
 * A database is new if it was made after the first build. */
#pragma once

#include "miner/capture/saved/point.h"

/* Brings the point's census up to the dictionary. */
MUST_CHECK bool census_take(CommitPoint *point, Dictionary *dictionary, Error *error);

/* These borrow an item of "databases", or give NULL. census may be NULL. */
const json_t *census_find_oid(const json_t *census, uint32_t oid);
const json_t *census_find_name(const json_t *census, const char *name);
/* Whether the source has dropped the database that was built under that name, by a build that ended there. */
bool census_is_gone(const json_t *census, const char *name, Scn build_end);
