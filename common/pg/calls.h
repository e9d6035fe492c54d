/* Lets one thread see that another has long been waiting for a server, while libpq blocks it. */
#pragma once

#include "common/pg/connection.h"

/* From now until PQfinish(), the connection is among those that pg_call_longest() looks at. */
MUST_CHECK bool pg_calls_watch(PGconn *connection, Error *error);

/* Around a call of libpq's that can block. They do not nest, and do nothing to a connection that is not watched. */
void pg_call_begin(const PGconn *connection);
void pg_call_end(const PGconn *connection);
/* PQexec() between those two. */
PGresult *pg_call_exec(PGconn *connection, const char *sql);

typedef struct {
    int32_t process; /* the server's */
    int64_t waited_ms;
} PgCall;

/* The longest call that is under way, if there is one. Each counts from the look that first saw it, so that a call need
 * not read the clock. */
bool pg_call_longest(PgCall *call);
