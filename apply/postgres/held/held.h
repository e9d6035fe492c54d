/* What a target holds back until cut-over, so that it has the source's values and runs none of its automation. The
 * routines are in the SQL files beside this one. See README.md. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/json/tree.h"
#include "common/pg/connection.h"

/* Gives the books table placer.held, and this release's routines. Call it outside a transaction. */
MUST_CHECK bool held_install(PGconn *target, Error *error);

/* Adds to the array a text for each object that held_release() would make real. */
MUST_CHECK bool held_list(PGconn *target, const ApplySettings *settings, json_t *objects, Error *error);

/* Begins a transaction that an apply in the other direction does not send back. */
MUST_CHECK bool held_begin(PGconn *target, const ApplySettings *settings, Error *error);

typedef struct {
    const char *source; /* JSON, as placer.held_release() takes it; NULL leaves pg_cron's jobs off */
    bool may_leave;     /* what cannot be made real stays held back, and is no error */
} Release;

/* In such a transaction. Adds {"object", "reason"} to the array for whatever then differs from the source. */
MUST_CHECK bool held_release(PGconn *target, const ApplySettings *settings, Release release, json_t *differences,
                             Error *error);

/* Releases all that the apply holds back, and takes its entry out of the books, both or neither. */
MUST_CHECK bool held_remove_apply(PGconn *target, const ApplySettings *settings, Error *error);
