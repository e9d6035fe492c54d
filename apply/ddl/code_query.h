/* The SQL of code_check.c, for that file only.
 *
 * It walks a graph. Each step from an object gives the parts of it that matter, as (class, object, owner, given, tree).
 * A tree is a stored expression as text, whose references are the next objects; any other reference is written in the
 * same form. `owner` chose what the tree calls, (class, object) is what to name in a refusal, and `given` is the
 * columns whose defaults do not run, or null for all. Every look-up goes by an index. */
#pragma once

#include "common/pg/authors.h"
#include "common/pg/own_objects.h"

#define FIRST_USER_OID "16384"

/* Whatever adds code to a table or a type changes one of these rows. Those of pg_class change for other reasons too. */
#define DIGEST(rows) "(SELECT coalesce(sum(hashtextextended(state, 0)), 0) FROM (" rows ") states(state))"
#define TABLE_STATES(tables) \
    "SELECT concat_ws(' ', oid::regclass, relowner, relispartition) FROM pg_class WHERE oid = ANY (" tables ")" \
    " UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid = ANY (" tables ") AND attnum > 0" \
    " UNION ALL SELECT xmin::text FROM pg_trigger WHERE tgrelid = ANY (" tables ") AND tgenabled IN ('A', 'R')" \
    " UNION ALL SELECT xmin::text FROM pg_rewrite WHERE ev_class = ANY (" tables ")" \
    " UNION ALL SELECT xmin::text FROM pg_depend WHERE refclassid = 'pg_class'::regclass" \
    "  AND refobjid = ANY (" tables ") AND (deptype <> 'n' OR classid = refclassid)"
#define OTHER_STATES(others) \
    " UNION ALL SELECT xmin::text FROM pg_type WHERE oid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_proc WHERE oid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_constraint WHERE contypid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_cast WHERE oid >= " FIRST_USER_OID "  AND (castsource = ANY (" others \
    ") OR casttarget = ANY (" others "))"
#define TABLES_ARE_UNCHANGED "$1 = " DIGEST(TABLE_STATES("$2::oid[]"))
#define ALL_IS_UNCHANGED "$1 = " DIGEST(TABLE_STATES("$2::oid[]") OTHER_STATES("$3::oid[]"))

#define SPELT_NAME "(\"(?:[^\"\\n]|\"\")+\"|[[:alpha:]_][[:alnum:]_$]*)"
#define PLAIN_NAME(spelt) \
    "CASE left(" spelt ", 1) WHEN '\"' THEN replace(left(substr(" spelt ", 2), -1), '\"\"', '\"')" \
    " ELSE lower(" spelt ") END"

/* The roots, and the names in a function's text. One with no schema counts only on the function's own search_path,
 * since no untrusted role has anything on the session's. */
#define STEP_TO_NAMES \
    "SELECT NULL::oid, NULL::oid, 0::oid, named.given, found.tree FROM (" \
    "  SELECT schema, name, CASE WHEN calls THEN '[]' WHEN use = 'writing' THEN coalesce(given, '[]') END, calls" \
    "  FROM jsonb_to_recordset(roots) root(schema name, name name, given jsonb, calls bool) WHERE r.kind = 'start'" \
    "  UNION SELECT (" PLAIN_NAME("schema") ")::name, (" PLAIN_NAME( \
        "word[2]") ")::name, '[]', true" \
                   "  FROM pg_proc p, regexp_matches(prosrc, '(?:" SPELT_NAME "\\s*\\.\\s*)?" SPELT_NAME \
                   "', 'g') word," \
                   "   LATERAL (SELECT word[1] UNION ALL SELECT btrim(path) FROM unnest(proconfig) setting," \
                   "    string_to_table(substr(setting, 13), ',') path WHERE word[1] IS NULL AND setting LIKE " \
                   "'search_path=%') s(schema)" \
                   "  WHERE r.kind = 'function' AND p.oid = r.oid AND r.oid >= " FIRST_USER_OID " AND prolang > 13" \
                   "   AND schema IS NOT NULL) named(schema, name, given, calls)," \
                   " LATERAL (SELECT oid FROM pg_namespace WHERE nspname = named.schema OFFSET 0) n," \
                   " LATERAL (SELECT ':relid ' || oid FROM pg_class WHERE (relname, relnamespace) = (named.name, " \
                   "n.oid)" \
                   "   AND (relkind IN ('r', 'p') OR relkind IN ('v', 'f') AND named.given IS NOT NULL)" \
                   "  UNION ALL SELECT ':type ' || oid FROM pg_type WHERE (typname, typnamespace) = (named.name, " \
                   "n.oid)" \
                   "   AND use <> 'reading' AND NOT EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind <> " \
                   "'c' OFFSET 0)" \
                   "  UNION ALL SELECT ':funcid ' || oid FROM pg_proc WHERE calls AND proname = named.name AND " \
                   "pronamespace = n.oid" \
                   "  OFFSET 0) found(tree)"

/* A row's way: to its columns' types, down to a partition, and past the keys of the tables above. */
#define TABLE_LINKS \
    "SELECT c.tableoid, c.oid, c.relowner, r.given, ':type ' || atttypid FROM pg_attribute" \
    "  WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= " FIRST_USER_OID " AND r.kind <> 'parent'" \
    "   AND (use <> 'reading' OR r.kind = 'fields')" \
    " UNION ALL SELECT NULL, NULL, 0, r.given, ':child ' || inhrelid FROM pg_inherits" \
    "  WHERE inhparent = c.oid AND c.relhassubclass AND is_written" \
    " UNION ALL SELECT NULL, NULL, 0, NULL, ':parent ' || inhparent FROM pg_inherits" \
    "  WHERE inhrelid = c.oid AND c.relispartition AND r.kind IN ('relid', 'parent')" \
    " UNION ALL SELECT c.tableoid, c.oid, c.relowner, NULL, partexprs::text FROM pg_partitioned_table" \
    "  WHERE partrelid = c.oid AND c.relkind = 'p' AND r.kind <> 'fields'"

/* The planner folds the constant calls in these, so a read is enough to run them. */
#define TABLE_EXPRESSIONS \
    "SELECT tableoid, oid, c.relowner, NULL::jsonb, conbin::text FROM pg_constraint" \
    "  WHERE conrelid = c.oid AND contype = 'c'" \
    " UNION ALL SELECT c.tableoid, indexrelid, c.relowner, NULL, concat(indexprs, indpred) FROM pg_index" \
    "  WHERE indrelid = c.oid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)" \
    " UNION ALL SELECT tableoid, oid, stxowner, NULL, stxexprs::text FROM pg_statistic_ext WHERE stxrelid = c.oid"

/* A serial column draws on a sequence that its owner may use anyway. */
#define IS_OWN_SEQUENCE \
    "EXISTS (SELECT FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid" \
    " WHERE (classid, objid, refclassid) = (d.tableoid, d.oid, c.tableoid) AND CASE WHEN attgenerated = '' THEN" \
    "  pg_get_expr(adbin, 0) = format('nextval(%L::regclass)', seqrelid::regclass)" \
    "  AND has_sequence_privilege(c.relowner, seqrelid, 'usage, update') END)"
#define TABLE_DEFAULTS \
    "SELECT coalesce(d.tableoid, t.tableoid), coalesce(d.oid, t.oid), CASE WHEN d.oid IS NULL THEN typowner" \
    "   WHEN " IS_OWN_SEQUENCE " THEN 0 ELSE c.relowner END, NULL::jsonb, coalesce(adbin::text, typdefaultbin::text)" \
    " FROM pg_attribute LEFT JOIN LATERAL (SELECT tableoid, * FROM pg_attrdef" \
    "   WHERE (adrelid, adnum) = (attrelid, attnum) OFFSET 0) d ON true," \
    "  LATERAL (SELECT tableoid, * FROM pg_type WHERE oid = atttypid OFFSET 0) t" \
    " WHERE attrelid = c.oid AND attnum > 0 AND (attgenerated <> '' OR NOT r.given ? attname::text)"

/* Nothing records who made a trigger. So one with a trusted function counts as the operator's, unless the table's
 * owner could have made it, with arguments that the function runs as SQL. A rule, a view or a foreign table can do
 * whatever its owner likes. */
#define TABLE_REACTIONS \
    "SELECT g.tableoid, g.oid, part.owner, NULL::jsonb, part.tree FROM pg_trigger g," \
    "  LATERAL (SELECT 0::oid, ':funcid ' || tgfoid UNION ALL SELECT c.relowner, tgqual::text" \
    "   UNION ALL SELECT 0, ':role ' || c.relowner FROM pg_proc p WHERE p.oid = tgfoid AND tgnargs > 0" \
    "    AND (prosrc ~* '\\mexecute\\M' AND prosrc ~* 'tg_argv' OR prosrc ~ " \
    "'^(check_(primary|foreign)_key|autoinc)$')" \
    "    AND has_function_privilege(c.relowner, p.oid, 'execute')) part(owner, tree)" \
    "  WHERE tgrelid = c.oid AND c.relhastriggers AND tgenabled IN ('A', 'R')" \
    " UNION ALL SELECT tableoid, oid, 0, '[]', concat(':role ', c.relowner, ev_qual, ev_action) FROM pg_rewrite" \
    "  WHERE ev_class = c.oid AND c.relhasrules AND (ev_enabled IN ('A', 'R') OR c.relkind = 'v')" \
    " UNION ALL SELECT c.tableoid, c.oid, 0, NULL, ':role ' || c.relowner WHERE c.relkind = 'f'"

#define STEP_FROM_TABLE \
    "SELECT part.* FROM (SELECT tableoid, *, r.kind IN ('relid', 'child') AS is_written FROM pg_class" \
    "  WHERE oid = r.oid AND r.kind IN ('relid', 'child', 'parent', 'fields') OFFSET 0) c, LATERAL (" TABLE_LINKS \
    "  UNION ALL SELECT * FROM (" TABLE_EXPRESSIONS ") e WHERE is_written" \
    "  UNION ALL SELECT * FROM (" TABLE_DEFAULTS " UNION ALL " TABLE_REACTIONS ") e" \
    "  WHERE is_written AND use <> 'reading' OFFSET 0) part"

#define STEP_FROM_TYPE \
    "SELECT part.* FROM (SELECT tableoid, * FROM pg_type WHERE oid = r.oid AND r.kind = 'type' OFFSET 0) t, LATERAL (" \
    " SELECT NULL::oid, NULL::oid, 0::oid, NULL::jsonb," \
    "  format(':type %s :type %s :fields %s', typelem, typbasetype, typrelid)" \
    " UNION ALL SELECT t.tableoid, t.oid, typowner, NULL, format(':type %s :funcid %s', rngsubtype, rngsubdiff::oid)" \
    "  FROM pg_range WHERE typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)" \
    " UNION ALL SELECT tableoid, oid, typowner, NULL, conbin::text FROM pg_constraint WHERE contypid = t.oid" \
    " UNION ALL SELECT tableoid, oid, typowner, NULL, ':funcid ' || castfunc FROM pg_cast" \
    "  WHERE oid >= " FIRST_USER_OID " AND t.oid IN (castsource, casttarget) OFFSET 0) part"

#define STEP_FROM_FUNCTION \
    "SELECT NULL, NULL, 0, '[]', concat(':type ', prorettype, proargdefaults, prosqlbody) FROM pg_proc" \
    " WHERE oid = r.oid AND r.kind = 'function' AND r.oid >= " FIRST_USER_OID

#define REACHED \
    "reached(kind, oid, chooser, given, class, object) AS (" \
    " SELECT 'start' COLLATE \"C\", 0::oid, 0::oid, NULL::jsonb, NULL::oid, NULL::oid" \
    " UNION SELECT next.kind, next.oid, CASE next.kind WHEN 'function' THEN part.owner ELSE 0 END," \
    "  CASE WHEN next.kind IN ('relid', 'child') THEN part.given END," \
    "  coalesce(part.class, r.class), coalesce(part.object, r.object)" \
    " FROM reached r, asked, LATERAL (" STEP_TO_NAMES " UNION ALL " STEP_FROM_TABLE " UNION ALL " STEP_FROM_TYPE \
    "   UNION ALL " STEP_FROM_FUNCTION " OFFSET 0) part(class, object, owner, given, tree)," \
    "  regexp_matches(regexp_replace(part.tree COLLATE \"C\", '" READS_REPLICATION_ROLE "', '', 'g')," \
    "   ':([a-z]*(?:funcid|fnoid)|[a-z_]*type(?:id)?|opno|relid|child|parent|fields|role) ([1-9][0-9]*)', 'g') link," \
    "  LATERAL (SELECT CASE WHEN link[1] ~ 'funcid|fnoid' THEN 'function' WHEN link[1] ~ 'type' THEN 'type'" \
    "   ELSE link[1] END, link[2]::oid) next(kind, oid)" \
    " WHERE next.oid >= " FIRST_USER_OID " OR next.kind IN ('function', 'role'))"

#define AUTHORS \
    "SELECT author.oid, coalesce(r.class, 'pg_proc'::regclass) AS class, coalesce(r.object, r.oid) AS object" \
    " FROM reached r, LATERAL (SELECT r.oid WHERE kind = 'role'" \
    "  UNION ALL SELECT oprowner FROM pg_operator WHERE kind = 'opno' AND oid = r.oid" \
    "  UNION ALL SELECT unnest(ARRAY[proowner, CASE WHEN " SQL_FUNCTION_HAS_POWERS \
    "    AND proname !~ '^uuid(v[47]|_generate_v[14])$' THEN chooser END])" \
    "   FROM pg_proc p WHERE kind = 'function' AND p.oid = r.oid OFFSET 0) author"

#define IS_TRUSTED \
    "(pg_has_role(r.oid, current_user, 'member') OR rolname = ANY (regexp_split_to_array(btrim(trusted), ' *, *'))" \
    " OR " NOBODY_CAN_BE_ROLE " AND shobj_description(r.oid, 'pg_authid') = '" STANDS_FOR_SUPERUSER "')"

#define CODE_QUERY \
    "WITH RECURSIVE asked AS MATERIALIZED (SELECT $1::jsonb AS roots, $2::text AS use, $3::text AS trusted), " REACHED \
    ", seen AS MATERIALIZED (SELECT" \
    "  ARRAY(SELECT DISTINCT oid FROM reached WHERE kind IN ('relid', 'child', 'parent', 'fields')) AS tables," \
    "  ARRAY(SELECT DISTINCT oid FROM reached WHERE kind IN ('type', 'function') AND oid >= " FIRST_USER_OID \
    "  ) AS others)" \
    " SELECT rolname, pg_describe_object(class, object, 0)," \
    "  (SELECT 'LOCK ' || string_agg(DISTINCT format('%s.%I', relnamespace::regnamespace, relname), ', ')" \
    "    || ' IN ROW EXCLUSIVE MODE' FROM reached r, LATERAL (SELECT * FROM pg_class WHERE oid = r.oid OFFSET 0) c" \
    "   WHERE kind = 'relid' AND relkind IN ('r', 'p') AND has_schema_privilege(relnamespace, 'usage')" \
    "    AND has_table_privilege(c.oid, 'insert, update, delete, truncate'))," \
    "  " DIGEST(TABLE_STATES("tables") OTHER_STATES( \
        "others")) ", tables, others" \
                   " FROM seen LEFT JOIN (SELECT rolname, class, object FROM asked, (" AUTHORS ") a," \
                   "   LATERAL (SELECT * FROM pg_roles WHERE oid = a.oid OFFSET 0) r" \
                   "  WHERE " IS_TRUSTED " IS NOT TRUE ORDER BY object LIMIT 1) refused ON true"

/* The columns of its one row. The first two are null unless something is refused; the last three are a proof's. */
enum {
    CODE_ROLE,
    CODE_OBJECT,
    CODE_LOCK,
    CODE_DIGEST,
    CODE_TABLES,
    CODE_OTHERS,
};
