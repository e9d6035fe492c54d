/* A copy, in the home, of what `status` shows of the target's books, so that it needs no connection. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/pg/connection.h"

/* Call it after changing the error queue, the conflict counts or what was not carried. */
MUST_CHECK bool summary_refresh(PGconn *target, const ApplySettings *settings, Error *error);
/* The same, and tells whether anything is listed as not carried. */
MUST_CHECK bool summary_refresh_notes(PGconn *target, const ApplySettings *settings, bool *has_notes, Error *error);
bool summary_exists(const ApplySettings *settings);
/* Adds "applied_scn", "errors", "conflicts", "conflict_counts" and "not_carried". */
MUST_CHECK bool summary_describe(const char *home, const char *name, json_t *status, Error *error);
