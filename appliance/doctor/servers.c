#include "appliance/doctor/servers.h"

#include "apply/postgres/books/books.h"
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/pg/versions.h"

#include <stdlib.h>

/* Fails with that message and hint unless the query gives true. */
static bool demand(PGconn *connection, const char *query, const char *message, const char *hint, Error *error)
{
    char *answer = NULL;
    const bool met = pg_query_value(connection, query, PG_NO_PARAMETERS, &answer, error) &&
                     (text_equal(answer, "t") || error_set(error, ERROR_FAILED, hint, "%s", message));
    free(answer);
    return met;
}

bool server_check_source(PGconn *source, Error *error)
{
    const int major = PQserverVersion(source) / 10000;
    if (major < SERVER_MAJOR_OLDEST || major > SERVER_MAJOR_NEWEST)
        return error_set(error, ERROR_UNSUPPORTED, "This release reads the logs of PostgreSQL 14 to 18.",
                         "the source is PostgreSQL %d", major);
    return demand(source, "select current_setting('wal_level') = 'logical'", "the source's wal_level is not logical",
                  "On the source, run \"ALTER SYSTEM SET wal_level = logical;\" and restart it.", error) &&
           demand(source, "select not pg_is_in_recovery()", "the source is a standby",
                  "A first load reads the primary: name that in the connection string.", error);
}

bool server_check_archiving(PGconn *source, Error *error)
{
    return demand(source, "select current_setting('archive_mode') <> 'off'", "the source does not archive its logs",
                  "On the source, make a folder that user postgres owns, run \"ALTER SYSTEM SET archive_mode = on; "
                  "ALTER SYSTEM SET archive_command = 'cp %p /srv/wal-archive/%f';\" and restart it.",
                  error);
}

bool server_check_target(PGconn *target, Error *error)
{
    Buffer create = {0};
    sql_format(&create, "On the target, run: GRANT CREATE ON DATABASE %I TO %I;", PQdb(target), PQuser(target));
    const bool allowed =
        demand(target, "select not pg_is_in_recovery()", "the target is a standby", "Name its primary.", error) &&
        target_act_as_replica(target, error) &&
        demand(target, "select has_database_privilege(current_database(), 'create')",
               "the target role may not create schemas", buffer_text(&create), error);
    buffer_free(&create);
    return allowed;
}
