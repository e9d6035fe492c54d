#include "apply/load/source_facts.h"

#include "common/json/parse.h"
#include "common/pg/authors.h"
#include "common/pg/own_objects.h"

#include <stdlib.h>

#define ROLES \
    "SELECT json_agg(json_build_array(rolname, rolsuper)) FROM pg_roles WHERE oid = 10 OR oid IN" \
    " (SELECT refobjid FROM pg_shdepend JOIN pg_database d ON d.oid = dbid AND datname = current_database())"

#define SEQUENCES \
    "SELECT json_agg(json_build_object('oid', s.oid::int8, 'schema', nspname, 'name', s.relname, 'table', t.relname," \
    "   'table_oid', t.oid::int8, 'readable', has_table_privilege(s.oid, 'select')))" \
    " FROM pg_class s JOIN pg_namespace n ON n.oid = s.relnamespace" \
    "   LEFT JOIN pg_depend d ON (classid, objid, refclassid) = (s.tableoid, s.oid, s.tableoid)" \
    "     AND deptype IN ('a', 'i')" \
    "   LEFT JOIN pg_class t ON t.oid = refobjid" \
    " WHERE s.relkind = 'S' AND s.relpersistence <> 't' AND coalesce(t.oid, 0) NOT IN " SQL_OWN_TABLES

#define UNREADABLE \
    "SELECT json_agg(format('\"%s\".\"%s\"', replace(nspname, '\"', '\"\"'), replace(relname, '\"', '\"\"')))" \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace" \
    " WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND relpersistence <> 't'" \
    "   AND NOT (has_table_privilege(c.oid, 'select') AND has_schema_privilege(n.oid, 'usage'))"

/* Triggers and rules are held back, so none of them runs for the apply. */
#define AUTHORED \
    "SELECT json_agg(json_build_object('catalog', catalog::int8, 'oid', e.oid::int8, 'authors', authors," \
    "   'host', coalesce(nullif(k.contypid, 0), table_oid)::int8, 'label', pg_describe_object(catalog, e.oid, 0)," \
    "   'constraint', k.conname, 'harmless', CASE WHEN k.oid IS NULL THEN '' ELSE 'CHECK (true)' END," \
    "   'inline', coalesce(pg_get_constraintdef(k.oid), 'GENERATED ALWAYS AS (' || pg_get_expr(adbin, adrelid) || ')'" \
    "     || CASE attgenerated WHEN 's' THEN ' STORED' ELSE '' END)))" \
    " FROM (SELECT *, " SQL_AUTHORS_OF_EXPRESSION " AS authors FROM " SQL_WRITE_TIME_EXPRESSIONS \
    "     WHERE oid >= 16384 AND tree IS NOT NULL OFFSET 0) e" \
    "   LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (catalog, e.oid) AND contype = 'c' AND convalidated" \
    "   LEFT JOIN pg_attrdef d ON (d.tableoid, d.oid) = (catalog, e.oid)" \
    "   LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)" \
    " WHERE authors IS NOT NULL AND catalog NOT IN ('pg_trigger'::regclass, 'pg_rewrite'::regclass)"

#define OWN \
    "SELECT json_agg(json_build_object('catalog', catalog::int8, 'oid', oid::int8)) FROM " SQL_OWN_OBJECTS " own"

static const char READ_FACTS[] = "SELECT json_build_object('roles', (" ROLES "), 'sequences', (" SEQUENCES "),"
                                 " 'unreadable', (" UNREADABLE "), 'authored', (" AUTHORED "), 'own', (" OWN "))";

bool source_facts_read(PGconn *source, json_t **facts, Error *error)
{
    char *text;
    if (!pg_query_value(source, READ_FACTS, PG_NO_PARAMETERS, &text, error))
        return error_prefix(error, "could not read the source's catalog");
    *facts = tree_parse(text);
    free(text);
    if (!*facts)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot read the source's description of its catalog");

    json_t *roles = json_object();
    size_t index;
    json_t *pair;
    json_array_foreach(json_object_get(*facts, "roles"), index, pair) {
        json_object_set_nocheck(roles, json_string_value(json_array_get(pair, 0)), json_array_get(pair, 1));
    }
    tree_set(*facts, "roles", roles);
    return true;
}
