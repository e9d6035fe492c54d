/* Tags name databases, so that no change is applied where it was first made.
 *
 * A database's lineage is its system id and oid, which a failover keeps and a clone shares. Its tag is "placer:" and
 * its lineage, with a random suffix if it is a clone of a database upstream. Only instantiation can tell a clone from
 * a failover, because it sees source and target side by side: so tags are settled then, and stored. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/pg/connection.h"
#include "common/queue/entry.h"

typedef enum {
    BOOKS_MISSING,
    BOOKS_GENUINE, /* its owner may write as a replica, and so could hide a change anyway */
    BOOKS_FOREIGN,
} BooksOwner;

/* Who owns schema placer in this database. */
MUST_CHECK bool tags_find_owner(PGconn *connection, BooksOwner *owner, Error *error);
/* Stores the target's tag, and the source's with the apply's entry. source may be NULL. */
MUST_CHECK bool tags_settle(PGconn *target, PGconn *source, const ApplySettings *settings, Error *error);

typedef struct {
    char *source; /* NULL until the first transaction, if instantiation had no source */
    char *target;
    bool source_is_target; /* of some apply: only then can a tag that comes from it be real */
} Tags;

/* Also notes the target's timeline, so that its tag outlives a failover. Call tags_free() after a failure too. */
MUST_CHECK bool tags_load(PGconn *target, const ApplySettings *settings, Tags *tags, Error *error);
void tags_free(Tags *tags);
/* The target's alone, or "". The caller frees it. */
MUST_CHECK bool tags_read_target(PGconn *target, const ApplySettings *settings, char **tag, Error *error);

/* The tag to write with a transaction. It is borrowed from either argument. */
const char *tags_origin(Tags *tags, const Transaction *transaction);
/* Before skipping a transaction for its tag: any role that may create a schema could have written that tag, so this
 * checks once, on the source, that a real apply writes there. */
MUST_CHECK bool tags_prove(Tags *tags, PGconn *target, const ApplySettings *settings, Error *error);
