/* What a source or a target must allow, for `doctor` and `setup`. Each error's hint is the statement that mends it. */
#pragma once

#include "common/pg/connection.h"

/* Its version and wal_level, and that it is a primary. */
MUST_CHECK bool server_check_source(PGconn *source, Error *error);
MUST_CHECK bool server_check_archiving(PGconn *source, Error *error);
/* That the role may write as a replica, which the session then does, and create schemas. */
MUST_CHECK bool server_check_target(PGconn *target, Error *error);
