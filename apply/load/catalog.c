#include "apply/load/catalog.h"

#include "common/json/parse.h"
#include "common/pg/own_objects.h"

#include <stdlib.h>

#define PARENTS_OF(table) \
    "case when " table ".relispartition then" \
    "  (select json_agg(json_build_object('oid', p.oid::int8, 'schema', n.nspname, 'name', p.relname) order by " \
    "a.level)" \
    "   from pg_partition_ancestors(" table ".oid) with ordinality a(oid, level) join pg_class p on p.oid = a.oid" \
    "     join pg_namespace n on n.oid = p.relnamespace where a.level > 1) else '[]' end"

/* The columns that name a locale differ between releases. */
#define COLLATIONS \
    "select 100::oid as oid, jsonb_build_object('provider', j -> 'datlocprovider', 'collate', datcollate," \
    "    'ctype', datctype, 'locale', coalesce(j -> 'datlocale', j -> 'daticulocale')) as entry" \
    "  from pg_database d, to_jsonb(d) j where datname = current_database()" \
    " union all select oid, jsonb_build_object('provider', collprovider, 'collate', collcollate, 'ctype', collctype," \
    "    'locale', coalesce(j -> 'colllocale', j -> 'colliculocale'), 'nondeterministic', not collisdeterministic)" \
    "  from pg_collation c, to_jsonb(c) j where oid <> 100 and oid in (select attcollation from pg_attribute)"

#define RULE_DEPENDENCIES \
    " join pg_rewrite w on w.ev_class = r.via and w.ev_type = '1'" \
    " join pg_depend d on (d.classid, d.objid, d.refclassid) = (w.tableoid, w.oid, 'pg_class'::regclass)" \
    " join pg_class c on c.oid = d.refobjid"

/* The views through which each materialized view reads. */
#define REACHED \
    "select oid as view, oid as via from pg_class where relkind = 'm'" \
    " union select r.view, c.oid from reached r" RULE_DEPENDENCIES " where c.relkind in ('v', 'm')"

#define IS_OF_EXTENSION(object) \
    "exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (" object ".tableoid, " object \
    ".oid, 'e'))"

#define RELATIONS_READ \
    "select r.view, c.oid, false as through_parent from reached r" RULE_DEPENDENCIES \
    " where c.oid >= 16384 and c.oid <> r.view and c.relkind in ('r', 'p', 'm', 'v', 'f')" \
    "   and not (c.relkind = 'v' and " IS_OF_EXTENSION( \
        "c") ")" \
             " union select r.view, c.oid, true from relations_read r join pg_inherits on inhparent = r.oid" \
             "   join pg_class c on c.oid = inhrelid and c.relpersistence <> 't'"

/* pg_depend does not list the columns of a whole row, as in to_json(customer). */
#define COLUMNS_READ \
    "select r.view, c.oid, jsonb_agg(distinct jsonb_build_object('name', attname, 'number', attnum)) as list" \
    " from reached r" RULE_DEPENDENCIES " join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped" \
    " where c.relkind <> 'v' and (attnum = d.refobjsubid" \
    "   or strpos(w.ev_action::text, format(':varattno 0 :vartype %s ', c.reltype)) > 0) group by 1, 2"

/* Those in SQL or a procedural language that may read tables. */
#define FUNCTIONS_READ \
    "select distinct r.view, jsonb_build_object('function'," \
    "    jsonb_build_object('oid', f.oid::int8, 'schema', nspname, 'name', proname)) as entry" \
    " from reached r join pg_rewrite w on w.ev_class = r.via and w.ev_type = '1'" \
    "   join pg_depend d on (d.classid, d.objid, d.refclassid) = (w.tableoid, w.oid, 'pg_proc'::regclass)" \
    "   join pg_proc f on f.oid = d.refobjid join pg_namespace n on n.oid = pronamespace" \
    " where f.oid >= 16384 and provolatile <> 'i' and prolang > 13 and not " IS_OF_EXTENSION("f")

#define TABLE_REFERENCE \
    "jsonb_build_object('oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname, 'parents', " PARENTS_OF("c") ")"

#define READS \
    "select view, json_agg(entry) as list from (" FUNCTIONS_READ " union all" \
    "  select r.view, jsonb_build_object('columns', k.list, 'through_parent', through_parent," \
    "    'table', " TABLE_REFERENCE ")" \
    "  from (select view, oid, bool_and(through_parent) as through_parent from relations_read group by 1, 2) r" \
    "    join pg_class c on c.oid = r.oid join pg_namespace n on n.oid = c.relnamespace" \
    "    left join (" COLUMNS_READ ") k on (k.view, k.oid) = (r.view, r.oid)) read group by 1"

#define INHERITED \
    "select inhrelid as oid, inhparent from pg_inherits join tables t on t.oid = inhrelid and not relispartition" \
    " union select h.oid, i.inhparent from inherited h join pg_inherits i on i.inhrelid = h.inhparent"

#define ANCESTORS \
    "select h.oid, json_agg(json_build_object('oid', p.oid::int8, 'schema', nspname, 'name', relname)) as list" \
    " from inherited h join pg_class p on p.oid = inhparent join pg_namespace n on n.oid = relnamespace group by 1"

/* The server builds each tree. A deferrable key identifies no row in the log, so it is no replica key. */
static const char LIST_TABLES[] =
    "with recursive base(oid, base, typmod) as ("
    "  select oid, oid, -1 from pg_type where typtype <> 'd'"
    "  union all select t.oid, b.base, greatest(t.typtypmod, b.typmod) from pg_type t join base b"
    "    on t.typbasetype = b.oid),"
    " tables as materialized ("
    "  select c.*, n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace"
    "  where c.relkind in ('r', 'p', 'm') and c.oid >= 16384 and c.relpersistence <> 't' "
    "    and c.oid not in " SQL_OWN_TABLES "),"
    " collations as materialized (" COLLATIONS "), reached as (" REACHED "),"
    " relations_read as (" RELATIONS_READ "), reads as materialized (" READS "),"
    " inherited as (" INHERITED "), ancestors as materialized (" ANCESTORS "),"
    " keys as ("
    "  select t.oid, k.attnum, bool_or(i.indisprimary) as is_primary,"
    "    bool_or(i.indimmediate and i.indisvalid and case t.relreplident when 'i' then i.indisreplident"
    "      when 'n' then false else i.indisprimary end) as is_replica"
    "  from tables t join pg_index i on i.indrelid = t.oid and (i.indisprimary or i.indisreplident),"
    "    unnest((i.indkey::int2[])[0:i.indnkeyatts - 1]) k(attnum) group by 1, 2),"
    " columns as materialized ("
    "  select t.oid, json_agg(json_build_object('name', a.attname, 'number', a.attnum,"
    "    'type', format_type(a.atttypid, a.atttypmod), 'type_oid', a.atttypid::int8, 'base_type_oid', b.base::int8,"
    "    'element_type_oid', case when y.typlen = -1 then coalesce(e.base::int8, 0) else 0 end,"
    "    'extension_type', (select typname from pg_type where oid = coalesce(e.base, b.base) and oid >= 16384"
    "      and typtype = 'b'),"
    "    'typmod', greatest(a.atttypmod, b.typmod), 'not_null', a.attnotnull, 'generated', a.attgenerated,"
    "    'default', case when a.attgenerated <> '' then (select json_build_object('sql', pg_get_expr(adbin, adrelid))"
    "      from pg_attrdef where (adrelid, adnum) = (t.oid, a.attnum)) end,"
    "    'collation_oid', a.attcollation::int8,"
    "    'identity', a.attidentity, 'primary_key', coalesce(k.is_primary, false),"
    "    'replica_key', coalesce(k.is_replica, false),"
    "    'labels', case y.typtype when 'e' then"
    "      (select json_agg(json_build_object('label', enumlabel) order by enumsortorder)"
    "       from pg_enum where enumtypid = y.oid) end,"
    "    'toastable', a.attlen = -1 and a.attstorage <> 'p' and t.reltoastrelid <> 0) order by a.attnum) as list,"
    "    jsonb_object_agg(l.oid, l.entry) filter (where l.oid is not null) as collations,"
    "    jsonb_object_agg(a.atttypid, jsonb_build_object('composite', y.typtype = 'c')) as types"
    "  from tables t join pg_attribute a on a.attrelid = t.oid and a.attnum > 0 and not a.attisdropped"
    "    join base b on b.oid = a.atttypid join pg_type y on y.oid = b.base left join base e on e.oid = y.typelem"
    "    left join collations l on l.oid = a.attcollation"
    "    left join keys k on k.oid = t.oid and k.attnum = a.attnum group by 1)"
    " select json_build_object('oid', t.oid::int8, 'schema', t.nspname, 'name', t.relname, 'kind', t.relkind,"
    "   'identity', t.relreplident, 'persistence', t.relpersistence, 'populated', t.relispopulated,"
    "   'of_extension', exists (select from pg_extension x where t.oid = any (x.extconfig)),"
    "   'member_of', m.extname,"
    "   'pages', t.relpages, 'estimated_rows', greatest(t.reltuples, 0)::int8, 'columns', coalesce(c.list, '[]'),"
    "   'parents', " PARENTS_OF(
        "t") ","
             "   'catalog', json_build_object('encoding', pg_char_to_encoding(getdatabaseencoding()), 'types', c.types,"
             "     'monetary', (select reset_val from pg_settings where name = 'lc_monetary'),"
             "     'collations', (select jsonb_build_object(oid, entry) from collations where oid = 100)"
             "       || coalesce(c.collations, '{}'),"
             "     'ancestors', case when h.oid is not null then json_build_object(t.oid, h.list) end,"
             "     'views', case t.relkind when 'm' then"
             "       json_build_object(t.oid, coalesce(r.list, '[]')) end))"
             " from tables t left join columns c on c.oid = t.oid left join ancestors h on h.oid = t.oid"
             "   left join reads r on r.view = t.oid"
             "   left join (pg_depend d join pg_extension m on m.oid = d.refobjid)"
             "     on (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, t.oid, 'e')"
             " where m.oid is null or t.oid = any (m.extconfig) or $1 and t.relkind <> 'm'"
             " order by t.nspname, t.relname";

static bool add_table(const char *text, const Table **tables, size_t *count, Error *error)
{
    json_t *tree = tree_parse(text);
    if (!tree)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot read the server's description of a table");
    const bool made = table_from_tree(tree, &tables[*count], error);
    json_decref(tree);
    *count += made;
    return made;
}

bool catalog_list_tables(PGconn *connection, ExtensionTables extension_tables, const Table ***tables, size_t *count,
                         Error *error)
{
    *tables = NULL;
    *count = 0;
    PGresult *result = pg_query(connection, LIST_TABLES,
                                PG_PARAMETERS(extension_tables == EXTENSION_TABLES_ALL ? "true" : "false"), error);
    if (!result)
        return false;
    *tables = memory_zeroed((size_t)PQntuples(result) + 1, sizeof(const Table *));
    bool ok = true;
    for (int row = 0; ok && row < PQntuples(result); row++)
        ok = add_table(PQgetvalue(result, row, 0), *tables, count, error);
    PQclear(result);
    return ok;
}

void catalog_free_tables(const Table **tables, size_t count)
{
    for (size_t index = 0; index < count; index++)
        table_release(tables[index]);
    free((void *)tables);
}
