/* What the source and its role have to offer. Each failure is ERROR_CONFIG, with the statement that mends it. */
#pragma once

#include "common/pg/connection.h"

typedef enum {
    GRANTS_BUILD,
    GRANTS_SWITCH,
    GRANTS_STATISTICS,
    GRANTS_REPLICATION,
} GrantPurpose;

MUST_CHECK bool requirements_check_version(int server_version, Error *error);
/* wal_level and the page sizes. */
MUST_CHECK bool requirements_check_settings(PGconn *connection, Error *error);
MUST_CHECK bool requirements_check_grants(PGconn *connection, GrantPurpose purpose, Error *error);
