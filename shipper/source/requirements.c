#include "shipper/source/requirements.h"

#include "common/base/text.h"
#include "common/build/grants.h"
#include "common/pg/versions.h"
#include "common/wal/segment.h"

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

typedef struct {
    const char *test; /* one row that says whether the role has it; $1 is the argument */
    const char *argument;
    const char *purpose;
} Privilege;

static Privilege privilege_for(GrantPurpose purpose, const char *role, int server_version, Buffer *grant)
{
    static const char MAY_EXECUTE[] =
        "SELECT bool_and(has_function_privilege(f, 'EXECUTE')) FROM string_to_table($1, ', ') f";
    switch (purpose) {
    case GRANTS_BUILD:
        grants_add_build(grant, role, server_version);
        return (Privilege){MAY_EXECUTE, grants_build_functions(server_version), "take a dictionary build"};
    case GRANTS_SWITCH:
        grants_add_switch(grant, role);
        return (Privilege){MAY_EXECUTE, grants_switch_functions(), "close the current log"};
    case GRANTS_STATISTICS:
        grants_add_statistics(grant, role);
        return (Privilege){"SELECT pg_has_role($1, 'USAGE')", "pg_read_all_stats", "see how far the standbys are"};
    default:
        grants_add_replication(grant, role);
        return (Privilege){"SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = $1", role,
                           "stream the log being written"};
    }
}

bool requirements_check_grants(PGconn *connection, GrantPurpose purpose, Error *error)
{
    Buffer grant = {0};
    const Privilege privilege = privilege_for(purpose, PQuser(connection), PQserverVersion(connection), &grant);
    PGresult *result = pg_query(connection, privilege.test, PG_PARAMETERS(privilege.argument), error);
    const bool granted = result && PQntuples(result) == 1 && pg_bool(result, 0, 0);
    if (result && !granted) {
        grant.size--; /* its newline */
        error_set(error, ERROR_CONFIG, NULL, "role \"%s\" lacks the privileges to %s", PQuser(connection),
                  privilege.purpose);
        error_hint(error, "As a superuser, in database \"%s\" of the primary, run: %s", PQdb(connection),
                   buffer_text(&grant));
    }
    PQclear(result);
    buffer_free(&grant);
    return granted;
}
