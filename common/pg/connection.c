#include "common/pg/connection.h"

#include "common/base/text.h"
#include "common/pg/calls.h"
#include "common/pg/message.h"
#include "common/pg/pooler.h"
#include "common/pg/tcp_watch.h"

#include <stdio.h>
#include <stdlib.h>

static const char SESSION_SETTINGS[] =
    "SELECT pg_catalog.set_config(name, value, false) FROM (VALUES"
    " ('search_path', ''), ('timezone', 'UTC'), ('datestyle', 'ISO, MDY'), ('intervalstyle', 'postgres'),"
    " ('extra_float_digits', '1'), ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('xmloption', 'content'),"
    " ('standard_conforming_strings', 'on'), ('array_nulls', 'on'), ('quote_all_identifiers', 'off'),"
    " ('statement_timeout', '0'), ('lock_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),"
    " ('idle_session_timeout', '0'), ('transaction_timeout', '0'), ('jit', 'off'),"
    " ('default_transaction_isolation', 'read committed')) AS wanted(name, value)"
    " WHERE pg_catalog.current_setting(name, true) IS NOT NULL";

/* A session whose client is gone keeps its snapshot and its locks until the server notices, by default after hours. */
static const char SERVER_KEEPALIVES[] =
    "SELECT pg_catalog.set_config(name, value, false)"
    " FROM (VALUES ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5')) AS wanted(name, value)"
    " JOIN pg_catalog.pg_settings USING (name) WHERE source <> 'client'";

/* libpq's messages run over several lines. */
static void add_on_one_line(Buffer *out, const char *text)
{
    for (text += strspn(text, " \t\n"); *text;) {
        const size_t word = strcspn(text, "\t\n");
        buffer_add(out, text, word);
        text += word + strspn(text + word, " \t\n");
        if (*text)
            buffer_add_char(out, ' ');
    }
}

static void drop_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static bool open_connection(const char *conninfo, const char *role, bool replication, PGconn **connection, Error *error)
{
    *connection = NULL;
    if (!pg_conninfo_check(conninfo, error))
        return error_prefix(error, "cannot connect to the %s", role);

    /* What conninfo sets overrides the keywords before it. */
    static const char *const KEYWORDS[] = {"connect_timeout",  "keepalives_idle",  "keepalives_interval",
                                           "keepalives_count", "tcp_user_timeout", "fallback_application_name",
                                           "dbname",           "replication",      NULL};
    /* A pooler refuses `replication`, even if it is false. */
    char *asked = pg_conninfo_value(conninfo, "replication");
    const char *mode = replication ? "true" : asked ? "false" : NULL;
    free(asked);
    const char *const values[] = {"10", "15", "5", "3", "30000", "placer", conninfo, mode, NULL};
    PGconn *opened = PQconnectdbParams(KEYWORDS, values, true);
    if (PQstatus(opened) != CONNECTION_OK) {
        pg_error(opened, NULL, error);
        PQfinish(opened);
        error_hint(error, "Check that the %s is running, and its connection string, pg_hba.conf and password file.",
                   role);
        return error_prefix(error, "could not connect to the %s", role);
    }
    if (!pg_tcp_watch(opened, error)) {
        PQfinish(opened);
        return error_prefix(error, "could not connect to the %s", role);
    }
    PQsetNoticeProcessor(opened, drop_notice, NULL);
    /* libpq's own text gathers the server's earlier errors, with their rows, and is shown if the connection is lost. */
    PQsetErrorVerbosity(opened, PQERRORS_SQLSTATE);
    *connection = opened;
    return true;
}

static bool check_has_session(PGconn *connection, const char *conninfo, const char *role, Error *error)
{
    bool pooled = false, shares = false;
    PGconn *second = NULL;
    const bool asked = pooler_is_between(connection, &pooled, error) &&
                       (!pooled || (open_connection(conninfo, role, false, &second, error) &&
                                    pooler_shares_sessions(connection, second, &shares, error)));
    PQfinish(second);
    return asked && (!shares || error_set(error, ERROR_CONFIG,
                                          "Connect to the server itself, or through a pool with pool_mode = session.",
                                          "it is behind a pooler such as PgBouncer in transaction or statement mode, "
                                          "whose other clients would get placer's settings"));
}

static bool set_up_session(PGconn *connection, Error *error)
{
    const bool raw = text_equal(PQparameterStatus(connection, "server_encoding"), "SQL_ASCII");
    const char *encoding = raw ? "SQL_ASCII" : "UTF8";
    const bool has_encoding = text_equal(PQparameterStatus(connection, "client_encoding"), encoding) ||
                              PQsetClientEncoding(connection, encoding) == 0 || pg_error(connection, NULL, error);
    return has_encoding && pg_run(connection, SESSION_SETTINGS, PG_NO_PARAMETERS, error) &&
           (!pg_uses_tcp(connection) || pg_run(connection, SERVER_KEEPALIVES, PG_NO_PARAMETERS, error));
}

bool pg_connect(const char *conninfo, const char *role, PGconn **connection, Error *error)
{
    if (!open_connection(conninfo, role, false, connection, error))
        return false;
    if (check_has_session(*connection, conninfo, role, error) && set_up_session(*connection, error))
        return true;
    PQfinish(*connection);
    *connection = NULL;
    return error_prefix(error, "could not set up a session on the %s", role);
}

bool pg_connect_replication(const char *conninfo, const char *role, PGconn **connection, Error *error)
{
    return open_connection(conninfo, role, true, connection, error);
}

bool pg_run(PGconn *connection, const char *sql, PgParameters parameters, Error *error)
{
    PGresult *result = pg_query(connection, sql, parameters, error);
    const bool succeeded = result != NULL;
    PQclear(result);
    return succeeded;
}

PGresult *pg_query(PGconn *connection, const char *sql, PgParameters parameters, Error *error)
{
    pg_call_begin(connection);
    PGresult *result = parameters.count
                           ? PQexecParams(connection, sql, parameters.count, NULL, parameters.values, NULL, NULL, 0)
                           : PQexec(connection, sql);
    pg_call_end(connection);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE)
        return result;
    pg_error(connection, result, error);
    PQclear(result);
    return NULL;
}

bool pg_query_value(PGconn *connection, const char *sql, PgParameters parameters, char **value, Error *error)
{
    *value = NULL;
    PGresult *result = pg_query(connection, sql, parameters, error);
    if (!result)
        return false;
    if (PQntuples(result) > 0 && !PQgetisnull(result, 0, 0))
        *value = string_copy(PQgetvalue(result, 0, 0));
    PQclear(result);
    return true;
}

static bool state_is_transient(const char *state)
{
    /* Connection trouble, deadlock or serialization, lack of resources, operator intervention, I/O; a lock that was
     * not granted; a server that has become a standby. */
    static const char *const PREFIXES[] = {"08", "40", "53", "57", "58030", "55P03", "25006"};
    for (size_t at = 0; at < LENGTH_OF(PREFIXES); at++) {
        if (text_starts_with(state, PREFIXES[at]))
            return strcmp(state, "08P01") != 0; /* a protocol violation would only be repeated */
    }
    return false;
}

/* Swaps the server's words for placer's own, since errors reach logs and monitoring. */
static void withhold_words(const PGresult *result, Error *error)
{
    const Error said = *error;
    Buffer message = {0};
    pg_message_add_without_values(&message, result);
    error_set(error, said.kind, "The server's own words may quote a row: look for them in its log.", "%s",
              buffer_text(&message));
    buffer_free(&message);
    snprintf(error->verbatim, sizeof error->verbatim, "%.*s", (int)sizeof error->verbatim - 1, said.message);
}

bool pg_error(const PGconn *connection, const PGresult *result, Error *error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const bool transient = !state || PQstatus(connection) == CONNECTION_BAD || state_is_transient(state);
    /* The server's DETAIL is left out: it quotes rows. */
    Buffer message = {0};
    add_on_one_line(&message, primary ? primary : PQerrorMessage(connection));
    error_set(error, transient ? ERROR_TRANSIENT : ERROR_FAILED, PQresultErrorField(result, PG_DIAG_MESSAGE_HINT), "%s",
              message.size ? buffer_text(&message) : "the server gave an unexpected answer");
    buffer_free(&message);
    if (pg_message_may_quote_value(result))
        withhold_words(result, error);
    return false;
}

bool pg_expect(const PGconn *connection, PGresult *result, ExecStatusType status, Error *error)
{
    const bool expected = PQresultStatus(result) == status || pg_error(connection, result, error);
    PQclear(result);
    return expected;
}

bool pg_bool(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

int64_t pg_int(const PGresult *result, int row, int column)
{
    return strtoll(PQgetvalue(result, row, column), NULL, 10);
}
