/* Running a backup tool, and what the commands that delete through one share. */
#pragma once

#include "shipper/retention/verdict.h"

#include <jansson.h>

/* Free the words with name_list_free(). */
/* Runs the tool's words and then `more`, which ends with NULL. output gets what it printed. A failure has the tool's
 * own words. timeout_ms is 0 for none. */
MUST_CHECK bool tool_run(const NameList *tool, const char *const *more, int64_t timeout_ms, Buffer *output,
                         Error *error);
/* The same, for an answer in JSON. The caller owns it. */
MUST_CHECK bool tool_ask(const NameList *tool, const char *const *more, json_t **answer, Error *error);

/* One run of `retention barman` or `retention pgbackrest`. */
typedef struct {
    const Arguments *arguments;
    uint64_t backups; /* to keep; 0 if not given */
    Retention retention;
    NameList tool;
} Expiry;

/* Reads --backups and --policy, and asks the mining host. Returns an exit code. Call expiry_close() whatever it is. */
int expiry_open(Expiry *expiry, const Settings *settings, const Arguments *arguments, Error *error);
void expiry_close(Expiry *expiry);
/* ERROR_CONFIG if the tool's backups are of another cluster than the home's. */
MUST_CHECK bool expiry_check_cluster(const Expiry *expiry, uint64_t system_id, Error *error);
/* Whether the logs before this one may go. */
MUST_CHECK bool expiry_releases_before(const Expiry *expiry, const char *name, Error *reason);
/* The exit code for a plan that could not be made. */
int expiry_cannot_tell(const Error *error);
