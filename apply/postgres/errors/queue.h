/* The error queue: transactions that the target refused, whole, in schema placer. They are stored as the rules passed
 * them, in the queue's own format.
 *
 * A "queued" one lies behind the apply's position. A "stopped" one is the next to be applied, and the worker keeps
 * trying it: once it has gone through, its entry is void. */
#pragma once

#include "apply/postgres/settings.h"
#include "apply/postgres/write/session.h"
#include "common/queue/entry.h"

/* The changes of one transaction, between its BEGIN and its COMMIT. *entry is NULL after the last. */
typedef bool NextChange(void *context, const Entry **entry, Error *error);

/* Stores a transaction with its cause, or counts another attempt at one that is there. With on_error = queue, the
 * position moves past it in the same commit. Call it outside a transaction. */
MUST_CHECK bool error_queue_add(Session *session, const ApplySettings *settings, const Transaction *transaction,
                                NextChange *next, void *context, const Error *cause, Error *error);
/* *stopped says whether a stopped one remains. */
MUST_CHECK bool error_queue_drop_void(PGconn *target, const char *apply, bool *stopped, Error *error);

/* [{"id", "state", "commit_scn", "commit_time", "xid", "changes", "attempts", "failed_at", "message", "hint"}] in
 * commit order, which the caller owns. id may be NULL, for all. */
MUST_CHECK bool error_queue_list(PGconn *target, const char *apply, const char *id, json_t **list, Error *error);
/* Taking a stopped one away makes the worker pass over it. */
MUST_CHECK bool error_queue_remove(PGconn *target, const char *apply, const char *id, Error *error);
MUST_CHECK bool error_queue_note_attempt(PGconn *target, const char *apply, const char *id, const Error *cause,
                                         Error *error);

/* Calls visit for each entry of a stored transaction, from its BEGIN to its COMMIT. */
typedef bool EntryVisitor(void *context, const Entry *entry, Error *error);
MUST_CHECK bool error_queue_read(PGconn *target, const char *apply, const char *id, EntryVisitor *visit, void *context,
                                 Error *error);
