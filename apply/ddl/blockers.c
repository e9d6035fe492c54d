#include "apply/ddl/blockers.h"

#include "common/base/text.h"

#define DEPENDENT_OBJECTS "2BP01"
#define NOT_SUPPORTED "0A000" /* which is what a change of type gets */

#define GRANTEE "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"

/* A view comes back with its owner and grants, since it lends the one's rights to the others, and without those that
 * the target's default privileges add. */
#define RESTORE_VIEW \
    "concat(format('CREATE %s %s %s AS %s', upper(o.type), o.identity," \
    "   'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))," \
    " (SELECT string_agg(DISTINCT format(' REVOKE ALL ON %s FROM %s;', o.identity, " GRANTEE "), '')" \
    "   FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r' AND grantee <> defaclrole)," \
    " format(' ALTER TABLE %s OWNER TO %I;', o.identity, pg_get_userbyid(v.relowner))," \
    " (SELECT string_agg(format(' GRANT %s %s ON %s TO %s%s;', privilege_type, part, o.identity, " GRANTEE "," \
    "     CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '') FROM (SELECT v.relacl, '' UNION ALL" \
    "     SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = v.oid) l(list, part)," \
    "   aclexplode(list))," \
    " (SELECT string_agg(pg_get_indexdef(indexrelid) || ';', '') FROM pg_index WHERE indrelid = v.oid)," \
    " (SELECT string_agg(pg_get_triggerdef(oid) || ';', '') FROM pg_trigger WHERE tgrelid = v.oid))"

#define RESTORE_POLICY \
    "concat(format('CREATE POLICY %s AS %s FOR %s TO %s', o.identity," \
    "   CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END," \
    "   CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'" \
    "     ELSE 'ALL' END, (SELECT string_agg(" GRANTEE ", ', ') FROM unnest(polroles) grantee))," \
    " ' USING (' || pg_get_expr(polqual, polrelid) || ')'," \
    " ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')"

/* Triggers and rules are made enabled, which they may not have been. */
#define RESTORE_FIRING \
    "(SELECT format('; ALTER TABLE ONLY %s %s %s %I', host::regclass, CASE firing WHEN 'D' THEN 'DISABLE'" \
    "   WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, o.type, name) FROM (" \
    "   SELECT tgrelid, tgenabled, tgname FROM pg_trigger WHERE (tableoid, oid) = (classid, objid) UNION ALL" \
    "   SELECT ev_class, ev_enabled, rulename FROM pg_rewrite WHERE (tableoid, oid) = (classid, objid))" \
    "   f(host, firing, name) WHERE firing <> 'O')"

/* Gives a label, the statement that drops, the one that restores, and whether it hides rows; the innermost first. A
 * function is not restored, because it would come back with other rights. */
static const char LIST_BLOCKERS[] =
    "WITH RECURSIVE family(oid) AS (SELECT $2::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = "
    "oid"
    "   WHERE $1::regclass = 'pg_class'::regclass),"
    " found(classid, objid, depth) AS ("
    "   SELECT classid, objid, 1 FROM family f JOIN pg_depend ON deptype = 'n' AND ((refclassid, refobjid) = "
    "($1::regclass, f.oid)"
    "     OR $3::name IS NULL AND refclassid = 'pg_type'::regclass AND refobjid = (SELECT reltype FROM pg_class WHERE "
    "oid = f.oid))"
    "   WHERE $3 IS NULL OR refobjsubid = (SELECT attnum FROM pg_attribute WHERE (attrelid, attname) = (f.oid, $3))"
    "   UNION SELECT d.classid, d.objid, depth + 1 FROM found JOIN pg_rewrite r ON (r.tableoid, r.oid) = "
    "(found.classid, found.objid)"
    "     JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = ('pg_class'::regclass, r.ev_class, 'n')"
    "   WHERE r.rulename = '_RETURN' AND d.objid <> r.oid AND depth < 100)"
    " SELECT CASE WHEN v.oid IS NULL THEN pg_describe_object(classid, objid, 0) ELSE o.type || ' ' || o.identity END,"
    "   CASE WHEN k.oid IS NOT NULL THEN format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', conrelid::regclass, "
    "conname)"
    "     WHEN a.oid IS NOT NULL THEN format('ALTER TABLE ONLY %s ALTER %I DROP DEFAULT', adrelid::regclass, attname)"
    "     ELSE format('DROP %s IF EXISTS %s', o.type, o.identity) END,"
    "   CASE WHEN v.oid IS NOT NULL THEN " RESTORE_VIEW
    "     WHEN k.oid IS NOT NULL THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,"
    "       pg_get_constraintdef(k.oid))"
    "     WHEN a.oid IS NOT NULL THEN format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', adrelid::regclass, attname,"
    "       pg_get_expr(adbin, adrelid))"
    "     WHEN p.oid IS NOT NULL THEN " RESTORE_POLICY
    "     WHEN o.type = 'trigger' THEN concat(pg_get_triggerdef(objid), " RESTORE_FIRING ")"
    "     WHEN o.type = 'rule' THEN concat(pg_get_ruledef(objid), " RESTORE_FIRING ") END, NOT polpermissive"
    " FROM (SELECT classid, objid, max(depth) AS depth FROM found GROUP BY 1, 2) b"
    "   LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid, r.rulename) = (classid, objid, '_RETURN')"
    "   LEFT JOIN pg_class v ON v.oid = r.ev_class"
    "   LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid) AND conrelid <> 0 AND conislocal"
    "   LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (classid, objid)"
    "   LEFT JOIN pg_attrdef a ON (a.tableoid, a.oid) = (classid, objid)"
    "   LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum),"
    "   pg_identify_object(coalesce(v.tableoid, classid), coalesce(v.oid, objid), 0) o"
    " WHERE v.oid <> $2::oid OR k.oid IS NOT NULL OR attgenerated = '' OR o.type IN ('trigger', 'rule', 'policy', "
    "'function', 'procedure')"
    " ORDER BY depth DESC, objid DESC";

bool blockers_run_past(Migration *migration, const Change *change, const char *column, const char *sql)
{
    Carrier *carrier = migration->carrier;
    if (carrier_try(carrier, sql))
        return true;
    if (!carrier_refused_with(carrier, DEPENDENT_OBJECTS) && !carrier_refused_with(carrier, NOT_SUPPORTED))
        return false;
    const Rows blockers =
        carrier_query(carrier, LIST_BLOCKERS, PG_PARAMETERS(change_catalog(change), change->target, column));
    const char *all = "";
    for (size_t row = 0; row < blockers.count; row++)
        all = carrier_sql(carrier, "%s%s;", all, rows_cell(&blockers, row, 1));
    if (blockers.count == 0 || !carrier_try(carrier, carrier_sql(carrier, "%s%s", all, sql)))
        return false;

    const char *context = carrier_sql(carrier, "it was dropped from the target, because it blocked a change of %s",
                                      change_subject(carrier, change).label);
    for (size_t row = blockers.count; row-- > 0;) {
        const Subject subject = {0, "", rows_cell(&blockers, row, 0)};
        if (text_equal(rows_cell(&blockers, row, 3), "t"))
            backlog_defer_guard(migration->backlog, subject, rows_cell(&blockers, row, 2));
        else if (rows_cell(&blockers, row, 2))
            backlog_defer(migration->backlog, subject, rows_cell(&blockers, row, 2), context);
        else
            note_add(carrier, subject, context, NULL);
    }
    return true;
}
