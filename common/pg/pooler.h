/* A pooler in transaction mode hands one server session from client to client. placer's settings, locks and prepared
 * statements would then be missing where it needs them, and stay behind for others. */
#pragma once

#include "common/pg/connection.h"

/* Neither call sets anything. A pooler makes up the process id that it gives its client. */
MUST_CHECK bool pooler_is_between(PGconn *connection, bool *is_between, Error *error);
/* Whether it shares sessions, told from two clients of the same pool. The second is of no use afterwards. */
MUST_CHECK bool pooler_shares_sessions(PGconn *first, PGconn *second, bool *shares, Error *error);
