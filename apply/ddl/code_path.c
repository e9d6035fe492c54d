#include "apply/ddl/code_path.h"

#include "common/pg/sql.h"

/* The one statement that runs on the role's whole path qualifies every name. */
#define SET_PATH \
    "SET search_path TO DEFAULT;" \
    "SELECT pg_catalog.set_config('placer.own_path', pg_catalog.current_schemas(false)::pg_catalog.text, false);" \
    "SET search_path = pg_catalog, pg_temp;" \
    "WITH doubted AS (SELECT oid, rolname FROM pg_roles WHERE NOT pg_has_role(oid, current_user, 'member')" \
    "   AND rolname <> ALL (regexp_split_to_array(btrim(%L), ' *, *')))" \
    " SELECT set_config('search_path'," \
    "   concat('pg_catalog, ', string_agg(quote_ident(name) || ', ', '' ORDER BY place), 'pg_temp'), false)" \
    " FROM unnest(current_setting('placer.own_path')::name[]) WITH ORDINALITY path(name, place)" \
    "   JOIN pg_namespace n ON nspname = name AND name !~ '^pg_'" \
    " WHERE %s AND NOT EXISTS (SELECT FROM doubted r WHERE has_schema_privilege(r.oid, n.oid, 'create')" \
    "     AND rolname !~ '^pg_')" \
    "   AND NOT EXISTS ((SELECT proowner FROM pg_proc WHERE pronamespace = n.oid" \
    "     UNION SELECT oprowner FROM pg_operator WHERE oprnamespace = n.oid" \
    "     UNION SELECT typowner FROM pg_type WHERE typnamespace = n.oid) INTERSECT SELECT oid FROM doubted);"

static const char ROWS_RUN_CODE[] =
    "EXISTS (SELECT FROM pg_depend JOIN pg_proc p ON p.oid = refobjid"
    " WHERE refclassid = 'pg_proc'::regclass AND refobjid >= 16384 AND prolang > 13 AND prosqlbody IS NULL"
    "   AND (classid IN ('pg_class'::regclass, 'pg_constraint'::regclass) OR EXISTS (SELECT FROM pg_attrdef d"
    "     JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)"
    "     WHERE (d.tableoid, d.oid) = (classid, objid) AND attgenerated <> '')))";

void code_path_add_always(Buffer *sql, const char *trusted_roles)
{
    sql_format(sql, SET_PATH, trusted_roles ? trusted_roles : "", "true");
}

void code_path_add_for_rows(Buffer *sql, const char *trusted_roles)
{
    sql_format(sql, SET_PATH, trusted_roles ? trusted_roles : "", ROWS_RUN_CODE);
}
