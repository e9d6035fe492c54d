/* Carries changes of structure, and sequences, to a PostgreSQL target. It works inside the caller's open transaction,
 * on a connection that is blocking, out of pipeline mode and has nothing pending. */
#pragma once

#include "common/pg/connection.h"
#include "common/queue/entry.h"
#include "common/rules/rule_set.h"

typedef struct DdlApplier DdlApplier;

/* Whether the first load of a table already holds this transaction's work, or the table still waits for its load. With
 * an oid of 0, the same for what belongs to no table: the apply's first snapshot decides. */
typedef bool DdlIsLoaded(void *context, const Transaction *transaction, uint32_t table_oid);

/* Everything here is borrowed for the applier's life. */
typedef struct {
    const char *apply; /* its ApplyId */
    const RuleSet *rules;
    const char *database;
    const char *trusted_roles; /* the setting: source roles, between commas, whose code may run as the apply's role */
    bool history;              /* mode = history */
    DdlIsLoaded *is_loaded;
    void *context;
} DdlSettings;

DdlApplier *ddl_applier_new(const DdlSettings *settings);
void ddl_applier_free(DdlApplier *applier); /* accepts NULL */

/* One ENTRY_DDL, ENTRY_EMPTY or ENTRY_SEQUENCE.
 * Pass them as they come out of the feed, even from a transaction that a snapshot skips: sequences are never skipped,
 * and the rest is decided by is_loaded(). What cannot be carried is recorded on the target; only what the rows depend
 * on is an error.
 *
 * A sequence's value is only noted, without using the connection. After ENTRY_DDL, forget what is known of the target's
 * tables and any prepared statements, and commit at the transaction's end: a new enum label is not usable before. */
MUST_CHECK bool ddl_apply(DdlApplier *applier, PGconn *target, const Entry *entry, Error *error);
/* Whether ddl_finish() has anything to do. */
bool ddl_has_work(const DdlApplier *applier);
/* Before the target commits: sets the sequences, and makes what had to wait for a rewritten table's rows. */
MUST_CHECK bool ddl_finish(DdlApplier *applier, PGconn *target, Error *error);
/* After the target's transaction was rolled back or lost. */
void ddl_forget(DdlApplier *applier);

/* Once apply has passed every first load's snapshot: makes the foreign keys that could not hold before. */
MUST_CHECK bool ddl_retry_postponed(DdlApplier *applier, PGconn *target, Error *error);
