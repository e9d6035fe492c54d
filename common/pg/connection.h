/* libpq with placer's errors. A lost connection, deadlock or other passing fault is ERROR_TRANSIENT. */
#pragma once

#include "common/base/error.h"
#include "common/pg/conninfo.h"

#include <libpq-fe.h>
#include <stdint.h>

/* Connects with time-outs and keepalives, unless conninfo sets its own. role names the server in messages: "source".
 * The session uses the queue's text forms (UTC, ISO dates, postgres intervals, shortest floats, hex bytea, C money),
 * an empty search_path, no statement or idle time-outs, and UTF-8 unless the database is SQL_ASCII. Notices are
 * dropped. A pooler that shares sessions is refused before anything is set (pooler.h). */
MUST_CHECK bool pg_connect(const char *conninfo, const char *role, PGconn **connection, Error *error);
/* A physical replication connection, with the same time-outs. */
MUST_CHECK bool pg_connect_replication(const char *conninfo, const char *role, PGconn **connection, Error *error);

/* Text parameters for a statement: PG_PARAMETERS(schema, name). A NULL one is SQL's null. */
typedef struct {
    const char *const *values;
    int count;
} PgParameters;

#define PG_PARAMETERS(...) \
    ((PgParameters){(const char *const[]){__VA_ARGS__}, (int)LENGTH_OF(((const char *const[]){__VA_ARGS__}))})
#define PG_NO_PARAMETERS ((PgParameters){NULL, 0})

/* Without parameters, sql may hold several statements. */
MUST_CHECK bool pg_run(PGconn *connection, const char *sql, PgParameters parameters, Error *error);
/* NULL on failure. The caller PQclear()s the result. */
MUST_CHECK PGresult *pg_query(PGconn *connection, const char *sql, PgParameters parameters, Error *error);
/* The first column of the first row, which the caller frees; NULL if there is no row or it is null. */
MUST_CHECK bool pg_query_value(PGconn *connection, const char *sql, PgParameters parameters, char **value,
                               Error *error);

/* Fills in error from a failed result, or with NULL from the connection. The message and the hint quote no value of a
 * row. Returns false. */
bool pg_error(const PGconn *connection, const PGresult *result, Error *error);
/* Checks a result's status, and clears the result. */
MUST_CHECK bool pg_expect(const PGconn *connection, PGresult *result, ExecStatusType status, Error *error);

bool pg_bool(const PGresult *result, int row, int column);
int64_t pg_int(const PGresult *result, int row, int column);
