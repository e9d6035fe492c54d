/* Hosted servers refuse some functions and settings, and allow others, in ways that no catalog shows. So a thing is
 * tried, and not asked about. */
#pragma once

#include "common/pg/connection.h"

/* pg_query_value() of a statement that the server may refuse, which gives NULL and leaves an open transaction usable.
 * Only a passing fault is an error. */
MUST_CHECK bool pg_attempt_value(PGconn *connection, const char *sql, char **value, Error *error);
