/* What a source must satisfy before its snapshot can be joined to a home's queue. */
#pragma once

#include "common/pg/connection.h"

/* Checks that the connection leads to the server and database that the home follows. Then waits, naming them, for the
 * transactions that the queue cannot deliver whole: those older than the build, or than a purged queue file. */
MUST_CHECK bool fence_pass(PGconn *source, const char *home, const char *database, uint64_t system_id, Error *error);
