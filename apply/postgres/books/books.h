/* Schema `placer` on a target, and an apply's entry in it. Every call in books/ runs inside the caller's transaction,
 * if there is one. `apply` is an ApplyId's text. docs/apply.md describes the tables. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/home/consumer.h"
#include "common/pg/connection.h"

enum {
    BOOKS_FORMAT_VERSION = 2
};

/* From here on, triggers and foreign keys do not fire in this session. The error names the grant. */
MUST_CHECK bool target_act_as_replica(PGconn *target, Error *error);
/* pg_connect() to the target, as a replica and under the apply's application_name. */
MUST_CHECK bool target_connect(const ApplySettings *settings, PGconn **target, Error *error);

/* Whether the schema is there. One of a later release is refused, and so is one whose owner could not be an apply. */
MUST_CHECK bool books_exist(PGconn *target, bool *exist, Error *error);

/* Enters an apply that starts after `start`, and forgets all that was recorded under its name before, except
 * the changes of definitions that are still not carried.
 * To start at the oldest entry, give the oldest queue file's name (queue_list()). source is any connection to the
 * source, from which the two databases' tags are settled; it may be NULL. */
MUST_CHECK bool books_start(PGconn *target, PGconn *source, const ApplySettings *settings, const Position *start,
                            Error *error);
/* Takes an apply's entry away with all its records, and the schema with the last entry. */
MUST_CHECK bool books_remove(PGconn *target, const char *apply, Error *error);

typedef struct {
    bool exists; /* false if the apply has no entry, or the target no schema */
    Position position;
    Timestamp commit_time;
    int64_t errors;    /* transactions in the error queue */
    int64_t conflicts; /* resolved since the apply began */
} Progress;

MUST_CHECK bool books_progress(PGconn *target, const char *apply, Progress *progress, Error *error);
/* The same, but having no entry is an error. */
MUST_CHECK bool books_expect_entry(PGconn *target, const ApplySettings *settings, Progress *progress, Error *error);

/* Makes this connection the apply's only writer until it closes, waiting a while for the last one to go. Books that
 * are there get what they lack (seal.h). */
MUST_CHECK bool books_acquire(PGconn *target, const char *apply, Error *error);
/* For the writer's further connections: the next writer waits for these too. */
MUST_CHECK bool books_join(PGconn *target, const char *apply, Error *error);
/* For a command that changes the apply's tables or snapshots: makes a running worker let go, and acquires. The worker
 * reads the books again and goes on once `hold` and the connection are closed. Call it outside a transaction. */
MUST_CHECK bool books_hold(PGconn *target, const ApplySettings *settings, File *hold, Error *error);
bool books_are_held(const ApplySettings *settings);
