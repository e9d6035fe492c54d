/* A connection to the target, with prepared statements and libpq's pipeline.
 *
 * An error in a pipeline skips only to its end, and an UPDATE that finds no row is no error at all. So COMMIT is never
 * sent down the pipeline: session_commit() first checks every earlier result. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/map.h"
#include "common/pg/connection.h"

enum {
    ANY_ROWS = -1,
    SESSION_MAX_PENDING = 1024,
};

typedef struct {
    int64_t rows;      /* that the statement must touch, or ANY_ROWS */
    uint64_t prepares; /* if it is no statement but the preparing of one, the key of that */
} Expectation;

typedef struct {
    PGconn *connection; /* use it directly only after session_wait() */
    Map prepared;       /* by a hash of the text */
    uint64_t statement_count;
    Expectation pending[SESSION_MAX_PENDING];
    size_t pending_count;
    Buffer formats;
    Buffer copy; /* the statement of the COPY that is open, if one is */
    bool copy_is_binary;
    size_t copy_rows;
    bool hides_position; /* the server has refused to tell where its log ends */
} Session;

/* Closes the connection too. */
void session_close(Session *session);

/* Queues a statement. Its failure, or another count of rows, comes from a later call. */
MUST_CHECK bool session_send(Session *session, const char *sql, PgParameters parameters, int64_t rows, Error *error);
/* The same with some parameters in binary: those whose size is not 0. */
MUST_CHECK bool session_send_sized(Session *session, const char *sql, PgParameters parameters, const int *sizes,
                                   int64_t rows, Error *error);
/* Checks all that was queued, and leaves the pipeline. */
MUST_CHECK bool session_wait(Session *session, Error *error);
/* Runs a prepared statement now. NULL on failure; the caller PQclear()s the result. */
MUST_CHECK PGresult *session_query(Session *session, const char *sql, PgParameters parameters, Error *error);
/* Runs statements that are not worth preparing. */
MUST_CHECK bool session_run(Session *session, const char *sql, Error *error);
/* Starts a COPY FROM STDIN, or goes on with the open one if it is the same. Whatever else comes next ends it. */
MUST_CHECK bool session_copy(Session *session, const char *sql, bool binary, Error *error);
MUST_CHECK bool session_copy_rows(Session *session, const Buffer *data, size_t rows, Error *error);

MUST_CHECK bool session_commit(Session *session, Error *error);
/* Drops whatever is under way, and runs sql: a ROLLBACK, whole or to a savepoint. */
MUST_CHECK bool session_undo(Session *session, const char *sql, Error *error);
MUST_CHECK bool session_forget_statements(Session *session, Error *error);

int64_t result_rows(PGresult *result);
