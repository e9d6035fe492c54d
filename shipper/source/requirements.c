#include "shipper/source/requirements.h"

#include "common/base/text.h"
#include "common/wal/segment.h"

#include <stdlib.h>

#define FILE_FUNCTIONS "\"pg_read_binary_file(text,bigint,bigint,boolean)\",pg_ls_dir(text)"

bool requirements_check_version(int server_version, Error *error)
{
    const int major = server_version / 10000;
    if (major >= SERVER_MAJOR_OLDEST && major <= SERVER_MAJOR_NEWEST)
        return true;
    return error_set(error, ERROR_CONFIG,
                     major < SERVER_MAJOR_OLDEST ? "Upgrade the source." : "Install a later release of placer.",
                     "cannot ship from PostgreSQL %d: placer reads the logs of %d to %d", major, SERVER_MAJOR_OLDEST,
                     SERVER_MAJOR_NEWEST);
}

/* On a standby the setting is its own, and the logs are as the primary wrote them; capture checks those. */
static bool check_wal_level(const PGresult *settings, Error *error)
{
    return pg_bool(settings, 0, 3) || text_equal(PQgetvalue(settings, 0, 0), "logical") ||
           error_set(error, ERROR_CONFIG, "Run ALTER SYSTEM SET wal_level = logical; and restart the source.",
                     "the source's wal_level is \"%s\", so its logs lack what identifies a row",
                     PQgetvalue(settings, 0, 0));
}

bool requirements_check_settings(PGconn *connection, Error *error)
{
    PGresult *settings = pg_query(connection,
                                  "SELECT current_setting('wal_level'), current_setting('block_size'),"
                                  " current_setting('wal_block_size'), pg_is_in_recovery()",
                                  PG_NO_PARAMETERS, error);
    const bool met = settings && check_wal_level(settings, error) &&
                     ((pg_int(settings, 0, 1) == SEGMENT_PAGE_SIZE && pg_int(settings, 0, 2) == SEGMENT_PAGE_SIZE) ||
                      error_set(error, ERROR_CONFIG, "Use a PostgreSQL built with the default block sizes.",
                                "cannot read a source whose pages are not of %d bytes", SEGMENT_PAGE_SIZE));
    PQclear(settings);
    return met;
}

static const char *functions_for(GrantPurpose purpose, int server_version)
{
    if (purpose == GRANTS_SWITCH)
        return "{pg_switch_wal()}";
    if (server_version < 150000)
        return "{\"pg_start_backup(text,boolean,boolean)\",\"pg_stop_backup(boolean,boolean)\"," FILE_FUNCTIONS "}";
    return "{\"pg_backup_start(text,boolean)\",pg_backup_stop(boolean)," FILE_FUNCTIONS "}";
}

/* sql gives the statement that is missing, or nothing. */
static bool check_granted(PGconn *connection, const char *sql, PgParameters parameters, const char *purpose,
                          Error *error)
{
    char *statement = NULL;
    if (!pg_query_value(connection, sql, parameters, &statement, error))
        return false;
    const bool granted = statement == NULL;
    if (!granted) {
        error_set(error, ERROR_CONFIG, NULL, "role \"%s\" lacks the privileges to %s", PQuser(connection), purpose);
        error_hint(error, "As a superuser, in database \"%s\" of the primary, run: %s", PQdb(connection), statement);
    }
    free(statement);
    return granted;
}

bool requirements_check_grants(PGconn *connection, GrantPurpose purpose, Error *error)
{
    return check_granted(connection,
                         "SELECT 'GRANT EXECUTE ON FUNCTION ' || string_agg(f, ', ') || format(' TO %I;', current_user)"
                         " FROM unnest($1::text[]) f WHERE NOT has_function_privilege(f, 'EXECUTE')",
                         PG_PARAMETERS(functions_for(purpose, PQserverVersion(connection))),
                         purpose == GRANTS_BUILD ? "take a dictionary build" : "close the current log", error);
}

bool requirements_check_statistics(PGconn *connection, Error *error)
{
    return check_granted(connection,
                         "SELECT format('GRANT pg_read_all_stats TO %I;', current_user)"
                         " WHERE NOT pg_has_role('pg_read_all_stats', 'USAGE')",
                         PG_NO_PARAMETERS, "see how far the standbys of hold_for are", error);
}
