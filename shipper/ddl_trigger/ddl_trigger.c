#include "shipper/ddl_trigger/ddl_trigger.h"

#include "common/base/embed.h"
#include "common/pg/authors.h"

EMBED_TEXT(DDL_DEFINITIONS_SQL, "shipper/ddl_trigger/definitions.sql");
EMBED_TEXT(DDL_PRIVILEGES_SQL, "shipper/ddl_trigger/privileges.sql");
EMBED_TEXT(DDL_RELATIONS_SQL, "shipper/ddl_trigger/relations.sql");
EMBED_TEXT(DDL_OBJECTS_SQL, "shipper/ddl_trigger/objects.sql");
EMBED_TEXT(DDL_TRIGGER_SQL, "shipper/ddl_trigger/trigger.sql");

static const char AUTHORS_FUNCTION[] =
    "CREATE FUNCTION placer.ddl_authors(class oid, object oid) RETURNS json LANGUAGE plpgsql STABLE AS $$ BEGIN"
    " RETURN (SELECT " SQL_AUTHORS_OF_EXPRESSION " FROM " SQL_WRITE_TIME_EXPRESSIONS
    " WHERE (expressions.catalog, expressions.oid) = (class, object) LIMIT 1); END $$";

/* They fire in a replica's session too, so that a target that is also a source passes the texts on. */
static const char ENABLE[] =
    "DO $$ DECLARE function regprocedure; BEGIN"
    "  FOR function IN SELECT oid FROM pg_proc WHERE pronamespace = 'placer'::regnamespace AND proname LIKE 'ddl\\_%' "
    "LOOP"
    "    EXECUTE format('REVOKE ALL ON FUNCTION %1$s FROM PUBLIC; ALTER FUNCTION %1$s OWNER TO %2$s', function, "
    "10::regrole);"
    "  END LOOP;"
    "  EXECUTE format('ALTER TABLE placer.ddl OWNER TO %s', 10::regrole);"
    "END $$;"
    "CREATE EVENT TRIGGER placer_ddl_drop ON sql_drop EXECUTE FUNCTION placer.ddl_send();"
    "CREATE EVENT TRIGGER placer_ddl_rewrite ON table_rewrite EXECUTE FUNCTION placer.ddl_send();"
    "CREATE EVENT TRIGGER placer_ddl_start ON ddl_command_start"
    "  WHEN TAG IN ('GRANT', 'REVOKE', 'DROP OWNED', 'ALTER DEFAULT PRIVILEGES') EXECUTE FUNCTION placer.ddl_send();"
    "CREATE EVENT TRIGGER placer_ddl_end ON ddl_command_end EXECUTE FUNCTION placer.ddl_send();"
    "ALTER EVENT TRIGGER placer_ddl_drop ENABLE ALWAYS; ALTER EVENT TRIGGER placer_ddl_rewrite ENABLE ALWAYS;"
    "ALTER EVENT TRIGGER placer_ddl_start ENABLE ALWAYS; ALTER EVENT TRIGGER placer_ddl_end ENABLE ALWAYS";

static const char DROP_ALL[] =
    "DROP EVENT TRIGGER IF EXISTS placer_ddl_end; DROP EVENT TRIGGER IF EXISTS placer_ddl_start;"
    "DROP EVENT TRIGGER IF EXISTS placer_ddl_rewrite; DROP EVENT TRIGGER IF EXISTS placer_ddl_drop;"
    "DO $$ BEGIN EXECUTE coalesce((SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc"
    "  WHERE pronamespace = to_regnamespace('placer') AND proname LIKE 'ddl\\_%'), ''); END $$;"
    "DROP TABLE IF EXISTS placer.ddl";

/* An apply that writes to this database keeps its books in the same schema. */
static const char DROP_SCHEMA_IF_EMPTY[] =
    "DO $$ BEGIN DROP SCHEMA IF EXISTS placer; EXCEPTION WHEN dependent_objects_still_exist THEN END $$; COMMIT";

typedef struct {
    bool is_installed;
    bool schema_is_safe;
} Survey;

/* Whoever owns the schema could put functions of their own in the trigger's way. */
static bool begin(PGconn *source, Survey *survey, Error *error)
{
    PGresult *result = pg_query(source,
                                "BEGIN; SET LOCAL check_function_bodies = off;"
                                "SELECT current_setting('is_superuser')::bool,"
                                " EXISTS (SELECT FROM pg_event_trigger WHERE evtname LIKE 'placer\\_ddl\\_%'),"
                                " NOT EXISTS (SELECT FROM pg_namespace JOIN pg_roles r ON r.oid = nspowner"
                                "   WHERE nspname = 'placer' AND NOT rolsuper)",
                                PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    const bool is_superuser = pg_bool(result, 0, 0);
    *survey = (Survey){pg_bool(result, 0, 1), pg_bool(result, 0, 2)};
    PQclear(result);
    return is_superuser || error_set(error, ERROR_CONFIG, "Name a superuser for this one command with --user.",
                                     "role \"%s\" is no superuser, which event triggers need", PQuser(source));
}

bool ddl_trigger_install(PGconn *source, Error *error)
{
    Survey survey;
    if (!begin(source, &survey, error))
        return false;
    if (!survey.schema_is_safe)
        return error_set(error, ERROR_FAILED, "Check what is in it, and give it to a superuser or drop it.",
                         "schema \"placer\" belongs to a role that is no superuser");
    const char *const steps[] = {DROP_ALL,
                                 "CREATE SCHEMA IF NOT EXISTS placer",
                                 AUTHORS_FUNCTION,
                                 DDL_DEFINITIONS_SQL,
                                 DDL_PRIVILEGES_SQL,
                                 DDL_RELATIONS_SQL,
                                 DDL_OBJECTS_SQL,
                                 DDL_TRIGGER_SQL,
                                 ENABLE,
                                 "COMMIT"};
    for (size_t index = 0; index < LENGTH_OF(steps); index++) {
        if (!pg_run(source, steps[index], PG_NO_PARAMETERS, error))
            return error_prefix(error, "could not install the DDL trigger");
    }
    return true;
}

bool ddl_trigger_remove(PGconn *source, bool *found, Error *error)
{
    Survey survey;
    if (!begin(source, &survey, error))
        return false;
    *found = survey.is_installed;
    return !*found ||
           (pg_run(source, DROP_ALL, PG_NO_PARAMETERS, error) &&
            pg_run(source, DROP_SCHEMA_IF_EMPTY, PG_NO_PARAMETERS, error)) ||
           error_prefix(error, "could not remove the DDL trigger");
}
