#include "apply/postgres/books/seal.h"

#include "common/pg/own_objects.h"

#define IS_SEALED \
    "(SELECT count(*) = 2 FROM pg_class c, LATERAL (" \
    "  SELECT FROM pg_constraint WHERE conrelid = c.oid AND conname = 'written_by_an_apply' UNION ALL" \
    "  SELECT FROM pg_proc WHERE (proname, pronamespace, proowner) = ('" SEAL_NAME "', relnamespace, relowner)) parts" \
    " WHERE c.oid = 'placer.progress'::regclass)"

/* The lock gives up, since another apply's lanes may be waiting for each other behind it. The check is NOT VALID so
 * that a dump of the target puts it after the rows. */
static const char SEAL[] =
    "DO $seal$ DECLARE patience text := current_setting('lock_timeout'); BEGIN"
    " IF " IS_SEALED " THEN RETURN; END IF;"
    " PERFORM set_config('lock_timeout', '5s', true);"
    " LOCK TABLE placer.progress;"
    " PERFORM set_config('lock_timeout', patience, true);" SQL_CREATE_SEAL
    " EXECUTE format('ALTER FUNCTION placer." SEAL_NAME "() OWNER TO %s',"
    "  (SELECT relowner::regrole FROM pg_class WHERE oid = 'placer.progress'::regclass));"
    " ALTER TABLE placer.progress DROP CONSTRAINT IF EXISTS written_by_an_apply,"
    "  ADD CONSTRAINT written_by_an_apply CHECK (current_setting('session_replication_role') = 'replica'"
    "   OR current_setting('is_superuser') = 'on') NOT VALID;"
    "END $seal$";

bool books_seal(PGconn *target, Error *error)
{
    if (pg_run(target, SEAL, PG_NO_PARAMETERS, error))
        return true;
    if (error->kind != ERROR_TRANSIENT)
        error_hint(error, "Connect to the target as the role that owns that schema, or as a superuser.");
    return error_prefix(error, "could not seal schema \"placer\" on the target");
}
