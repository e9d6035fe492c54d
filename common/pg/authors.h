/* SQL for a source, shared by the first load and the DDL trigger: who wrote the code that an expression runs.
 *
 * Given a relation `expressions(…, tree, owner)`, where tree is a pg_node_tree as text and owner is the oid of the role
 * that owns its object, this is a JSON array of the roles, superusers aside, that could act through it. Those are the
 * owners of the functions that it calls; and the object's own owner, if it calls a function that changes something,
 * is withheld from PUBLIC, or reads whatever it is told to. */
#pragma once

/* Matches current_setting('session_replication_role') in a tree. It is harmless, and a held check calls it. */
#define READS_REPLICATION_ROLE \
    ":funcid 2077 [^{]*[{]CONST [^}]*:constvalue 28 . [0-9]+ 0 0 [0-9]+ " \
    "115 101 115 115 105 111 110 95 114 101 112 108 105 99 97 116 105 111 110 95 114 111 108 101 .[}]"

#define SQL_AUTHORS_OF_EXPRESSION \
    "(select json_agg(distinct r.rolname)" \
    " from regexp_matches(regexp_replace(expressions.tree, '" READS_REPLICATION_ROLE "', '', 'g')," \
    "   ':(?:funcid|opfuncid) ([0-9]+)', 'g') called" \
    "   join pg_proc p on p.oid = called[1]::oid" \
    "   join pg_roles r on not r.rolsuper and (r.oid = p.proowner or r.oid = expressions.owner" \
    "     and " SQL_FUNCTION_HAS_POWERS "))"

/* Of a row `p` of pg_proc. */
#define SQL_FUNCTION_HAS_POWERS \
    "(p.provolatile = 'v' and p.proname not in ('clock_timestamp', 'random', 'gen_random_uuid')" \
    " or p.proname ~ '_to_xml|^current_setting$' or not has_function_privilege('public', p.oid, 'execute'))"

/* The `expressions` that run when a row is written: (catalog, oid, table_oid, owner, tree). A trigger's function and a
 * cast's are put in the form of a call. A rule's actions can do anything, so they count as a call of set_config(). */
#define SQL_WRITE_TIME_EXPRESSIONS \
    "(select 'pg_constraint'::regclass::oid as catalog, k.oid, k.conrelid as table_oid," \
    "   coalesce(c.relowner, t.typowner) as owner, k.conbin::text as tree" \
    " from pg_constraint k left join pg_class c on c.oid = k.conrelid left join pg_type t on t.oid = k.contypid" \
    " where k.contype = 'c'" \
    " union all select 'pg_constraint'::regclass::oid, k.oid, k.conrelid, c.relowner, concat(i.indexprs, i.indpred)" \
    " from pg_constraint k join pg_index i on i.indexrelid = k.conindid join pg_class c on c.oid = k.conrelid" \
    " where k.contype = 'x'" \
    " union all select 'pg_class'::regclass::oid, i.indexrelid, i.indrelid, c.relowner, concat(i.indexprs, i.indpred)" \
    " from pg_index i join pg_class c on c.oid = i.indrelid where i.indexprs is not null or i.indpred is not null" \
    " union all select 'pg_attrdef'::regclass::oid, d.oid, d.adrelid, c.relowner, d.adbin::text" \
    " from pg_attrdef d join pg_attribute a on (a.attrelid, a.attnum) = (d.adrelid, d.adnum)" \
    "   join pg_class c on c.oid = d.adrelid where a.attgenerated <> ''" \
    " union all select 'pg_class'::regclass::oid, c.oid, c.oid, c.relowner, k.partexprs::text" \
    " from pg_partitioned_table k join pg_class c on c.oid = k.partrelid" \
    " union all select 'pg_statistic_ext'::regclass::oid, s.oid, s.stxrelid, s.stxowner, s.stxexprs::text" \
    " from pg_statistic_ext s" \
    " union all select 'pg_trigger'::regclass::oid, g.oid, g.tgrelid, c.relowner," \
    "   concat(':funcid ', g.tgfoid, ' ', g.tgqual)" \
    " from pg_trigger g join pg_class c on c.oid = g.tgrelid where g.tgenabled in ('A', 'R')" \
    " union all select 'pg_rewrite'::regclass::oid, w.oid, w.ev_class, c.relowner," \
    "   concat(':funcid ', 'pg_catalog.set_config'::regproc::oid, ' ', w.ev_qual, w.ev_action)" \
    " from pg_rewrite w join pg_class c on c.oid = w.ev_class where w.ev_enabled in ('A', 'R')" \
    " union all select 'pg_cast'::regclass::oid, k.oid, 0::oid, t.typowner, concat(':funcid ', k.castfunc)" \
    " from pg_cast k join pg_type t on t.oid = greatest(k.castsource, k.casttarget) where k.oid >= 16384" \
    ") expressions"
