#include "common/pg/pooler.h"

#include "common/base/clock.h"

#include <poll.h>

enum {
    ROUNDS = 6,
    FULL_POOL_MS = 1000,
};

static const char SERVER_PROCESS[] = "SELECT pg_catalog.pg_backend_pid()";

static bool read_process(const PGconn *connection, PGresult *result, int64_t *process, Error *error)
{
    *process = PQntuples(result) == 1 ? pg_int(result, 0, 0) : 0;
    return pg_expect(connection, result, PGRES_TUPLES_OK, error);
}

static bool ask_process(PGconn *connection, int64_t *process, Error *error)
{
    return read_process(connection, PQexec(connection, SERVER_PROCESS), process, error);
}

bool pooler_is_between(PGconn *connection, bool *is_between, Error *error)
{
    int64_t process;
    const bool asked = ask_process(connection, &process, error);
    *is_between = process != PQbackendPID(connection);
    return asked;
}

/* *process is 0 if no answer comes. */
static bool ask_process_briefly(PGconn *connection, int64_t *process, Error *error)
{
    *process = 0;
    if (!PQsendQuery(connection, SERVER_PROCESS))
        return pg_error(connection, NULL, error);
    for (const int64_t deadline = clock_ms() + FULL_POOL_MS; PQisBusy(connection);) {
        if (clock_ms() >= deadline)
            return true;
        poll(&(struct pollfd){.fd = PQsocket(connection), .events = POLLIN}, 1, FULL_POOL_MS / 10);
        if (!PQconsumeInput(connection))
            return pg_error(connection, NULL, error);
    }
    const bool read = read_process(connection, PQgetResult(connection), process, error);
    PQclear(PQgetResult(connection));
    return read;
}

/* A pool that gives out the session last used gives the first client's to the second. One that goes round, or is busy,
 * gives the first client another. If the second is kept waiting, and the first is served ahead of it, then the pool is
 * full and the first has its session to itself. */
bool pooler_shares_sessions(PGconn *first, PGconn *second, bool *shares, Error *error)
{
    int64_t own, again, other = -1;
    *shares = false;
    if (!ask_process(first, &own, error))
        return false;
    for (int round = 0; round < 2 * ROUNDS && !*shares; round++) {
        const bool asks_second = round % 2 == 0 && other != 0;
        if ((asks_second && !ask_process_briefly(second, &other, error)) || !ask_process(first, &again, error))
            return false;
        *shares = other == own || again != own;
    }
    return true;
}
