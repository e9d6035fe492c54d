#include "shipper/source/server.h"

#include "common/base/map.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/io/file.h"
#include "common/pg/rows.h"
#include "shipper/source/identity.h"
#include "shipper/source/requirements.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WAIT_SLICE_MS = 200,
    BINARY_FORMAT = 1,
};

static const char PROBE[] = "SELECT (pg_control_system()).system_identifier, NOT standby,"
                            " CASE WHEN standby THEN greatest((pg_control_checkpoint()).timeline_id,"
                            "                                 (pg_control_recovery()).min_recovery_end_timeline,"
                            "                                 (SELECT received_tli FROM pg_stat_wal_receiver))"
                            "      ELSE ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int END,"
                            " CASE WHEN standby THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())"
                            "      ELSE pg_current_wal_flush_lsn() END,"
                            " (SELECT last_archived_wal FROM pg_stat_archiver), pg_current_snapshot()"
                            " FROM pg_is_in_recovery() standby";

bool server_connect(Server *server, const char *conninfo, Link *link, Error *error)
{
    *server = (Server){.link = link};
    if (pg_connect(conninfo, "source", &server->connection, error) &&
        requirements_check_version(PQserverVersion(server->connection), error))
        return true;
    server_close(server);
    return false;
}

void server_close(Server *server)
{
    PQfinish(server->connection);
    server->connection = NULL;
}

static void cancel_query(PGconn *connection)
{
    char ignored[256];
    PGcancel *request = PQgetCancel(connection);
    if (request)
        PQcancel(request, ignored, sizeof ignored);
    PQfreeCancel(request);
}

static bool await_answer(const Server *server, int64_t deadline_ms, Error *error)
{
    for (const int64_t began = clock_ms(); PQisBusy(server->connection);) {
        /* What has a deadline ends by itself, and cancelling could hang on a server that is gone. */
        if (stop_requested() && deadline_ms == SERVER_NO_DEADLINE)
            cancel_query(server->connection);
        if (stop_requested())
            return error_set(error, ERROR_TRANSIENT, NULL, "stopped before the source had answered");
        if (deadline_ms != SERVER_NO_DEADLINE && clock_ms() - began > deadline_ms)
            return error_set(error, ERROR_TRANSIENT, "Check the load on the source.",
                             "the source has not answered for %s", duration_text(deadline_ms).text);
        if (server->link && !link_keep_alive(server->link, error))
            return false;
        poll(&(struct pollfd){.fd = PQsocket(server->connection), .events = POLLIN}, 1, WAIT_SLICE_MS);
        if (!PQconsumeInput(server->connection))
            return pg_error(server->connection, NULL, error);
    }
    return true;
}

static PGresult *await_result(const Server *server, int64_t deadline_ms, Error *error)
{
    if (!await_answer(server, deadline_ms, error))
        return NULL;
    PGresult *result = PQgetResult(server->connection);
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COPY_BOTH)
        return result;
    bool good = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
    if (!good)
        pg_error(server->connection, result, error);
    for (PGresult *more = NULL; result && PQstatus(server->connection) == CONNECTION_OK; PQclear(more)) {
        Error fault = {0};
        if (!await_answer(server, SERVER_ANSWER_MS, good ? error : &fault))
            good = false;
        if (PQisBusy(server->connection) || !(more = PQgetResult(server->connection)))
            break;
    }
    if (!good)
        PQclear(result);
    return good ? result : NULL;
}

static PGresult *query(const Server *server, const char *sql, PgParameters parameters, int format, int64_t deadline_ms,
                       Error *error)
{
    /* A replication connection knows only the simple protocol. */
    const int sent = parameters.count == 0 ? PQsendQuery(server->connection, sql)
                                           : PQsendQueryParams(server->connection, sql, parameters.count, NULL,
                                                               parameters.values, NULL, NULL, format);
    if (sent)
        return await_result(server, deadline_ms, error);
    pg_error(server->connection, NULL, error);
    return NULL;
}

PGresult *server_query(const Server *server, const char *sql, PgParameters parameters, int64_t deadline_ms,
                       Error *error)
{
    return query(server, sql, parameters, 0, deadline_ms, error);
}

bool server_run(const Server *server, const char *sql, int64_t deadline_ms, Error *error)
{
    PGresult *result = server_query(server, sql, PG_NO_PARAMETERS, deadline_ms, error);
    const bool done = result != NULL;
    PQclear(result);
    return done;
}

bool server_read_file(const Server *server, const char *path, uint64_t offset, size_t size, Buffer *out, Error *error)
{
    ShortText offset_text;
    ShortText count_text;
    snprintf(offset_text.text, sizeof offset_text.text, "%" PRIu64, offset);
    snprintf(count_text.text, sizeof count_text.text, "%zu", size);
    PGresult *result =
        query(server, "SELECT pg_read_binary_file($1, $2, $3, true)",
              PG_PARAMETERS(path, offset_text.text, count_text.text), BINARY_FORMAT, SERVER_NO_DEADLINE, error);
    if (!result)
        return error_prefix(error, "could not read \"%s\" on the source", path);
    const bool found = !PQgetisnull(result, 0, 0);
    buffer_add(out, PQgetvalue(result, 0, 0), (size_t)PQgetlength(result, 0, 0));
    PQclear(result);
    if (!found) {
        error_set(error, ERROR_TRANSIENT, NULL, "the source has no file \"%s\"", path);
        error->system_code = ENOENT;
    }
    return found;
}

bool server_probe(const Server *server, ServerState *state, Error *error)
{
    *state = (ServerState){0};
    PGresult *result = server_query(server, PROBE, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!result)
        return error_prefix(error, "could not ask the source where it is");
    *state = (ServerState){
        .system_id = (uint64_t)pg_int(result, 0, 0),
        .primary = pg_bool(result, 0, 1),
        .timeline = (uint32_t)pg_int(result, 0, 2),
        .end = pg_scn(result, 0, 3),
        .snapshot_hash = hash_bytes(PQgetvalue(result, 0, 5), (size_t)PQgetlength(result, 0, 5), 0),
    };
    snprintf(state->archived.text, sizeof state->archived.text, "%s", PQgetvalue(result, 0, 4));
    PQclear(result);
    state->identity = identity_ask(server);
    return true;
}

AgentNews server_news(const ServerState *state)
{
    return (AgentNews){
        .timeline = state->timeline,
        .primary = state->primary,
        .source_scn = state->end,
        .identity = state->identity,
        .seen_scn = state->end,
    };
}

bool server_look_at(const char *conninfo, Link *link, ServerState *state, Error *error)
{
    Server server;
    *state = (ServerState){0};
    const bool seen = server_connect(&server, conninfo, link, error) && server_probe(&server, state, error);
    server_close(&server);
    return seen;
}

bool server_switch_log(const Server *server, Scn *end, Error *error)
{
    if (!requirements_check_grants(server->connection, GRANTS_SWITCH, error))
        return false;
    PGresult *result = server_query(server, "SELECT pg_switch_wal()", PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!result)
        return error_prefix(error, "could not close the current log");
    *end = pg_scn(result, 0, 0);
    PQclear(result);
    return true;
}

bool server_copy_file(const Server *server, const char *path, const char *destination, Error *error)
{
    enum {
        READ_SIZE = 1 << 20
    };
    File file = {0};
    Buffer chunk = {0};
    bool done = file_open(&file, destination, O_WRONLY | O_CREAT | O_TRUNC, error);
    for (uint64_t offset = 0; done && (offset == 0 || chunk.size == READ_SIZE); offset += READ_SIZE) {
        buffer_clear(&chunk);
        done = server_read_file(server, path, offset, READ_SIZE, &chunk, error) &&
               file_write_at(&file, chunk.data, chunk.size, offset, error);
    }
    buffer_free(&chunk);
    file_close(&file);
    return done;
}
