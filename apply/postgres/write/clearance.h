/* Keeps a writer from running code of untrusted roles (apply/ddl/code_check.h), at little cost.
 *
 * A table or a handler is checked when it is first used. From then on, its first use in each round of writing takes the
 * lock and renews the proof. While merging, that is two statements in the pipeline, and a stale proof fails the merge.
 */
#pragma once

#include "apply/ddl/code_check.h"
#include "apply/postgres/settings.h"
#include "apply/postgres/write/session.h"

typedef struct {
    CodeProof proof;
    uint64_t round; /* in which it was last renewed; 0 before the check */
} Clearance;

typedef struct {
    Session *session;
    CodeChecker checker;
    uint64_t round;
    Map functions; /* a Clearance for each FunctionName */
} Clearances;

Clearances clearances_start(Session *session, const char *trusted_roles);
void clearances_forget(Clearances *clearances);

/* Whenever locks may have been given up. */
static inline void clearances_end_round(Clearances *clearances)
{
    clearances->round++;
}

static inline bool clearance_is_current(const Clearances *clearances, const Clearance *clearance)
{
    return clearance->round == clearances->round;
}

/* These are for use in a transaction. With is_stale NULL, a stale proof is an error, which a later call reports.
 * Otherwise it sets *is_stale, and the caller forgets what it knows of the table. */
MUST_CHECK bool clearance_of_table(Clearances *clearances, Clearance *clearance, const Table *table, bool *is_stale,
                                   Error *error);
/* A stale proof is an error only if `merging`. */
MUST_CHECK bool clearance_of_function(Clearances *clearances, const FunctionName *function, bool merging, Error *error);
/* For tables that are about to be emptied. */
MUST_CHECK bool clearance_to_empty(Clearances *clearances, const Table *table, Error *error);
