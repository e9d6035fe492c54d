#include "common/pg/attempt.h"

bool pg_attempt_value(PGconn *connection, const char *sql, char **value, Error *error)
{
    *value = NULL;
    const bool nested = PQtransactionStatus(connection) == PQTRANS_INTRANS;
    if (nested && !pg_run(connection, "SAVEPOINT attempt", PG_NO_PARAMETERS, error))
        return false;
    const bool allowed = pg_query_value(connection, sql, PG_NO_PARAMETERS, value, error);
    if (!allowed && error->kind == ERROR_TRANSIENT)
        return false;
    return !nested || pg_run(connection, allowed ? "RELEASE attempt" : "ROLLBACK TO attempt; RELEASE attempt",
                             PG_NO_PARAMETERS, error);
}
