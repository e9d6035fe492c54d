/* What makes the books apply's own, beyond their tables. */
#pragma once

#include "common/pg/connection.h"
#include "common/pg/own_objects.h"

/* Some hosted servers let a role set session_replication_role, but not for a function. The books then do without the
 * seal, and a capture of that target takes them for a user's tables. */
#define SQL_SEAL_IF_ALLOWED(then) \
    "DO $seal$ BEGIN " SQL_CREATE_SEAL then " EXCEPTION WHEN insufficient_privilege THEN END $seal$;"

/* Gives new books, or those of an earlier release, whichever they lack of
 *
 *   the seal             by which a capture of the target knows them (common/pg/own_objects.h)
 *   a check              that keeps roles that may write any table from writing tags
 *   replica identities   without which a publication of all tables refuses updates and deletes
 *   privacy              they hold rows, so they keep no grant that came from default privileges
 *
 * Call it in a transaction. */
MUST_CHECK bool books_seal(PGconn *target, Error *error);
