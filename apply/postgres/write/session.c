#include "apply/postgres/write/session.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/pg/calls.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PREPARED = 16000, /* each holds a plan in the server's memory */
    PATIENCE_MS = 1000,
};

typedef struct {
    char name[24];
    char sql[];
} Prepared;

void session_close(Session *session)
{
    PQfinish(session->connection);
    map_free(&session->prepared, free);
    buffer_free(&session->formats);
    buffer_free(&session->copy);
    session->connection = NULL;
}

int64_t result_rows(PGresult *result)
{
    return strtoll(PQcmdTuples(result), NULL, 10);
}

static void cancel_statement(PGconn *connection)
{
    char reason[256];
    PGcancel *cancel = PQgetCancel(connection);
    PQcancel(cancel, reason, sizeof reason);
    PQfreeCancel(cancel);
}

/* PQgetResult(), except that a statement stuck behind a lock does not outlast a request to stop. */
static PGresult *next_result(PGconn *connection)
{
    pg_call_begin(connection);
    while (PQisBusy(connection)) {
        struct pollfd socket = {.fd = PQsocket(connection), .events = POLLIN};
        if (poll(&socket, 1, PATIENCE_MS) == 0 && stop_requested())
            cancel_statement(connection);
        if (!PQconsumeInput(connection))
            break;
    }
    pg_call_end(connection);
    return PQgetResult(connection);
}

/* These block once a server that is waiting takes no more. */
#define SENDING(connection, call) finish_sending(connection, (pg_call_begin(connection), call))

static int finish_sending(const PGconn *connection, int sent)
{
    pg_call_end(connection);
    return sent;
}

static bool check_result(PGconn *connection, PGresult *result, int64_t rows, Error *error)
{
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_COPY_IN)
        return pg_error(connection, result, error);
    return rows == ANY_ROWS || result_rows(result) == rows ||
           error_set(error, ERROR_FAILED, NULL, "a statement found %" PRId64 " rows in place of %" PRId64,
                     result_rows(result), rows);
}

/* The last result of what was just sent outside the pipeline, or the first that failed. */
static PGresult *finish_query(PGconn *connection, int sent, int64_t rows, Error *error)
{
    PGresult *last = sent ? next_result(connection) : NULL;
    for (PGresult *result; last && PQresultStatus(last) != PGRES_COPY_IN && (result = next_result(connection));) {
        const bool keep_last = PQresultStatus(last) == PGRES_FATAL_ERROR;
        PQclear(keep_last ? result : last);
        last = keep_last ? last : result;
    }
    if (check_result(connection, last, rows, error))
        return last;
    PQclear(last);
    return NULL;
}

static bool finish_command(PGconn *connection, int sent, int64_t rows, Error *error)
{
    PGresult *result = finish_query(connection, sent, rows, error);
    const bool succeeded = result != NULL;
    PQclear(result);
    return succeeded;
}

static bool check_pending(Session *session, const Expectation *expected, Error *error)
{
    const bool succeeded = finish_command(session->connection, true, expected->rows, error);
    if (!succeeded && expected->prepares)
        free(map_remove(&session->prepared, expected->prepares));
    return succeeded;
}

static bool end_copy(Session *session, Error *error)
{
    static const char BINARY_TRAILER[] = {'\377', '\377'};
    PGconn *connection = session->connection;
    buffer_clear(&session->copy);
    const bool sent =
        (!session->copy_is_binary || PQputCopyData(connection, BINARY_TRAILER, sizeof BINARY_TRAILER) == 1) &&
        SENDING(connection, PQputCopyEnd(connection, NULL)) == 1;
    return finish_command(connection, sent, (int64_t)session->copy_rows, error);
}

bool session_wait(Session *session, Error *error)
{
    PGconn *connection = session->connection;
    if (session->copy.size > 0)
        return end_copy(session, error);
    if (PQpipelineStatus(connection) == PQ_PIPELINE_OFF)
        return true;
    const size_t count = session->pending_count;
    session->pending_count = 0;
    if (!SENDING(connection, PQpipelineSync(connection)))
        return pg_error(connection, NULL, error);
    bool succeeded = true;
    Error later;
    for (size_t at = 0; at < count; at++)
        succeeded &= check_pending(session, &session->pending[at], succeeded ? error : &later);
    PQclear(next_result(connection));
    if (!PQexitPipelineMode(connection) && succeeded)
        return pg_error(connection, NULL, error);
    return succeeded;
}

bool session_run(Session *session, const char *sql, Error *error)
{
    return session_wait(session, error) &&
           finish_command(session->connection, SENDING(session->connection, PQsendQuery(session->connection, sql)),
                          ANY_ROWS, error);
}

bool session_forget_statements(Session *session, Error *error)
{
    /* What was made by PREPARE is not this session's to drop: the check of code is slow to plan. */
    if (!session_run(session,
                     "DO $$ BEGIN EXECUTE (SELECT concat(string_agg('DEALLOCATE ' || quote_ident(name), ';'))"
                     " FROM pg_prepared_statements WHERE NOT from_sql); END $$",
                     error))
        return false;
    map_free(&session->prepared, free);
    return true;
}

static bool enter_pipeline(Session *session, Error *error)
{
    if ((session->pending_count == SESSION_MAX_PENDING || session->copy.size > 0) && !session_wait(session, error))
        return false;
    return PQpipelineStatus(session->connection) != PQ_PIPELINE_OFF || PQenterPipelineMode(session->connection) ||
           pg_error(session->connection, NULL, error);
}

/* NULL on failure. */
static const char *prepare(Session *session, const char *sql, Error *error)
{
    const size_t size = strlen(sql) + 1;
    const uint64_t key = hash_bytes(sql, size, 0) | 1;
    Prepared *prepared = map_get(&session->prepared, key);
    if (prepared && strcmp(prepared->sql, sql) == 0)
        return prepared->name;
    if ((prepared || session->prepared.count >= MAX_PREPARED) && !session_forget_statements(session, error))
        return NULL;
    if (!enter_pipeline(session, error))
        return NULL;
    prepared = memory_alloc(sizeof *prepared + size);
    snprintf(prepared->name, sizeof prepared->name, "s%" PRIu64, ++session->statement_count);
    memcpy(prepared->sql, sql, size);
    map_put(&session->prepared, key, prepared);
    session->pending[session->pending_count++] = (Expectation){.rows = ANY_ROWS, .prepares = key};
    if (SENDING(session->connection, PQsendPrepare(session->connection, prepared->name, sql, 0, NULL)))
        return prepared->name;
    pg_error(session->connection, NULL, error);
    return NULL;
}

static int send_prepared(Session *session, const char *name, PgParameters parameters, const int *sizes)
{
    int *formats = sizes ? (int *)buffer_reserve(&session->formats, (size_t)parameters.count * sizeof *formats) : NULL;
    for (int at = 0; sizes && at < parameters.count; at++)
        formats[at] = sizes[at] > 0;
    return SENDING(session->connection, PQsendQueryPrepared(session->connection, name, parameters.count,
                                                            parameters.values, sizes, formats, 0));
}

bool session_send_sized(Session *session, const char *sql, PgParameters parameters, const int *sizes, int64_t rows,
                        Error *error)
{
    const char *name = prepare(session, sql, error);
    if (!name || !enter_pipeline(session, error))
        return false;
    session->pending[session->pending_count++] = (Expectation){.rows = rows};
    return send_prepared(session, name, parameters, sizes) || pg_error(session->connection, NULL, error);
}

bool session_send(Session *session, const char *sql, PgParameters parameters, int64_t rows, Error *error)
{
    return session_send_sized(session, sql, parameters, NULL, rows, error);
}

PGresult *session_query(Session *session, const char *sql, PgParameters parameters, Error *error)
{
    const char *name = prepare(session, sql, error);
    if (!name || !session_wait(session, error))
        return NULL;
    return finish_query(session->connection, send_prepared(session, name, parameters, NULL), ANY_ROWS, error);
}

bool session_copy(Session *session, const char *sql, bool binary, Error *error)
{
    /* The signature, no flags, and no extension. */
    static const char BINARY_HEADER[19] = "PGCOPY\n\377\r\n";
    if (strcmp(sql, buffer_text(&session->copy)) == 0)
        return true;
    if (!session_run(session, sql, error))
        return false;
    buffer_add_text(&session->copy, sql);
    session->copy_is_binary = binary;
    session->copy_rows = 0;
    return !binary || PQputCopyData(session->connection, BINARY_HEADER, sizeof BINARY_HEADER) == 1 ||
           pg_error(session->connection, NULL, error);
}

bool session_copy_rows(Session *session, const Buffer *data, size_t rows, Error *error)
{
    enum {
        PIECE = 1 << 20 /* libpq counts in int, and the server limits a message */
    };
    session->copy_rows += rows;
    for (size_t at = 0; at < data->size; at += PIECE) {
        const size_t size = data->size - at < PIECE ? data->size - at : PIECE;
        if (SENDING(session->connection,
                    PQputCopyData(session->connection, (const char *)data->data + at, (int)size)) != 1)
            return pg_error(session->connection, NULL, error);
    }
    return true;
}

bool session_commit(Session *session, Error *error)
{
    if (!session_wait(session, error))
        return false;
    if (PQtransactionStatus(session->connection) != PQTRANS_INTRANS)
        return error_set(error, ERROR_TRANSIENT, NULL, "the target's transaction ended before its commit");
    return session_run(session, "COMMIT", error);
}

bool session_undo(Session *session, const char *sql, Error *error)
{
    Error ignored;
    if (!session_wait(session, &ignored) && PQstatus(session->connection) == CONNECTION_BAD)
        return pg_error(session->connection, NULL, error);
    return PQtransactionStatus(session->connection) == PQTRANS_IDLE || session_run(session, sql, error);
}
