/* What an operator can tell capture. Each of these takes the turn (turn.h), so it works whether or not capture runs. */
#pragma once

#include "common/json/tree.h"

/* Finds a transaction by its xid, with or without the epoch, and gives the full xid. *open is its entry in the commit
 * point's "open" list, which the caller owns, or NULL if capture has not come to it. One that has ended is an error,
 * unless forced. */
MUST_CHECK bool control_find_transaction(const char *home, bool forced, uint64_t *xid, json_t **open, Error *error);
/* Its commit is to give only its DDL and a mark. */
MUST_CHECK bool control_skip(const char *home, uint64_t xid, Error *error);

/* Fails, listing the others, unless the database is captured or has a build waiting. */
MUST_CHECK bool control_check_database(const char *home, const char *database, Error *error);
/* Stops capturing it. A later build starts it again. */
MUST_CHECK bool control_drop(const char *home, const char *database, Error *error);

/* Takes a restart point at the commit point. */
MUST_CHECK bool control_save_restart_point(const char *home, Error *error);
/* Opens capture and closes it again, which cuts the queue back to the commit point. Hold the turn. */
MUST_CHECK bool control_settle(const char *home, Error *error);
