/* tcp_user_timeout ends a connection whose server has gone silent. But Linux also applies it to a server that answers
 * and only takes no more data, as one does that waits for a lock in the middle of a COPY. A slow statement would then
 * be cut off at every try. libpq blocks meanwhile, so a thread lifts the limit for as long as such a server answers. */
#pragma once

#include "common/base/error.h"

#include <libpq-fe.h>

bool pg_uses_tcp(const PGconn *connection);
/* The thread ends with PQfinish(). There is none for a Unix socket, or without a limit. */
MUST_CHECK bool pg_tcp_watch(PGconn *connection, Error *error);
