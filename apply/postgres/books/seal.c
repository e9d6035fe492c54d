#include "apply/postgres/books/seal.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <stdlib.h>

/* A table with this comment has been through PLAN_REVOKING, so its grants are an operator's. */
#define PRIVATE "Bookkeeping of placer apply, which takes no default privileges."

/* Those that this role may alter. The apply of their owner sees to any others. */
#define BOOKS \
    "books AS (SELECT c.* FROM pg_class c WHERE relnamespace = 'placer'::regnamespace AND relkind = 'r'" \
    " AND relname = ANY ('{" BOOKS_TABLES "}') AND pg_has_role(relowner, 'usage'))"

static const char PLAN_SEAL[] =
    "SELECT $1::text FROM pg_class WHERE oid = 'placer.progress'::regclass"
    " AND NOT EXISTS (SELECT FROM pg_proc"
    "  WHERE (proname, pronamespace, proowner) = ('" SEAL_NAME "', relnamespace, relowner))";

/* The check is NOT VALID so that a dump of the target puts it after the rows. */
static const char PLAN_CHECK[] =
    "SELECT $$ALTER TABLE placer.progress ADD CONSTRAINT written_by_an_apply"
    "  CHECK (current_setting('session_replication_role') = 'replica' OR current_setting('is_superuser') = 'on')"
    "  NOT VALID$$ WHERE NOT EXISTS (SELECT FROM pg_constraint"
    " WHERE conrelid = 'placer.progress'::regclass AND conname = 'written_by_an_apply')";

static const char PLAN_IDENTITIES[] =
    "WITH " BOOKS " SELECT string_agg(format('ALTER TABLE %s REPLICA IDENTITY FULL', oid::regclass), ';') FROM books"
    " WHERE relreplident = 'd' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = books.oid AND indisprimary)";

/* The default privileges may have changed since the books were made. So the tables that hold rows also lose a grant
 * that went to all tables alike, as one on origin_time did. A role that keeps a table keeps its way into the schema. */
static const char PLAN_REVOKING[] =
    "WITH " BOOKS ", fresh AS (SELECT * FROM books WHERE obj_description(oid, 'pg_class') IS DISTINCT FROM $1),"
    " defaults AS (SELECT defaclrole AS owner, defaclobjtype AS kind, grantee, privilege_type"
    "  FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclnamespace IN (0, 'placer'::regnamespace)),"
    " grants AS (SELECT c.oid, relname, relkind, relowner, grantee, privilege_type"
    "  FROM (TABLE books UNION ALL SELECT s.* FROM pg_class s JOIN pg_depend ON (classid, objid) = (s.tableoid, s.oid)"
    "   WHERE relkind = 'S' AND deptype = 'i' AND refobjid IN (SELECT oid FROM fresh)) c, aclexplode(relacl)"
    "  WHERE grantor = relowner AND grantee <> relowner),"
    " taken AS (SELECT * FROM grants g WHERE (relkind = 'S' OR oid IN (SELECT oid FROM fresh))"
    "  AND ((relowner, relkind, grantee, privilege_type) IN (TABLE defaults)"
    "   OR relname IN ('conflict', 'error', 'error_data')"
    "    AND ('origin_time', grantee, privilege_type) IN (SELECT relname, grantee, privilege_type FROM grants))),"
    " revoked(privilege, object, grantee) AS (SELECT privilege_type, oid::regclass::text, grantee FROM taken"
    "  UNION ALL SELECT privilege_type, 'SCHEMA placer', grantee FROM pg_namespace, aclexplode(nspacl)"
    "  WHERE nspname = 'placer' AND 'placer.format'::regclass IN (SELECT oid FROM fresh) AND grantee <> nspowner"
    "   AND (nspowner, 'n', grantee, privilege_type) IN (TABLE defaults)"
    "   AND (privilege_type = 'CREATE' OR grantee NOT IN (SELECT grantee FROM (TABLE grants EXCEPT TABLE taken) "
    "kept))),"
    " named AS (SELECT *, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role FROM revoked)"
    " SELECT concat((SELECT string_agg(format('REVOKE %s ON %s FROM %s CASCADE;', privilege, object, role), '')"
    "   FROM named), string_agg(format('COMMENT ON TABLE %s IS %L', oid::regclass, $1), ';')),"
    "  (SELECT string_agg(DISTINCT role, ', ') FROM named) FROM fresh";

/* A lock gives up, since another apply's lanes may be waiting for each other behind it. */
static bool run_briefly(PGconn *target, const char *statements, Error *error)
{
    if (!statements || !*statements)
        return true;
    char *sql = string_format("SET LOCAL lock_timeout = '5s'; %s; SET LOCAL lock_timeout = 0", statements);
    const bool ran = pg_run(target, sql, PG_NO_PARAMETERS, error);
    free(sql);
    return ran;
}

/* The plan is a query that gives the statements that are still needed. */
static bool follow(PGconn *target, const char *plan, PgParameters parameters, Error *error)
{
    char *statements;
    const bool followed =
        pg_query_value(target, plan, parameters, &statements, error) && run_briefly(target, statements, error);
    free(statements);
    return followed;
}

static bool revoke_defaults(PGconn *target, Error *error)
{
    PGresult *plan = pg_query(target, PLAN_REVOKING, PG_PARAMETERS(PRIVATE), error);
    const bool revoked = plan && run_briefly(target, PQgetvalue(plan, 0, 0), error);
    if (revoked && !PQgetisnull(plan, 0, 1))
        log_info("schema \"placer\" on the target takes no default privileges, so it revoked those of %s",
                 PQgetvalue(plan, 0, 1));
    PQclear(plan);
    return revoked;
}

static const char MAKE_SEAL[] =
    SQL_SEAL_IF_ALLOWED(" EXECUTE format('ALTER FUNCTION placer." SEAL_NAME "() OWNER TO %s',"
                        "  (SELECT relowner::regrole FROM pg_class WHERE oid = 'placer.progress'::regclass));");

bool books_seal(PGconn *target, Error *error)
{
    return follow(target, PLAN_SEAL, PG_PARAMETERS(MAKE_SEAL), error) &&
           follow(target, PLAN_CHECK, PG_NO_PARAMETERS, error) &&
           follow(target, PLAN_IDENTITIES, PG_NO_PARAMETERS, error) && revoke_defaults(target, error);
}
