#include "apply/load/catalog.h"

#include "common/json/parse.h"
#include "common/pg/own_objects.h"

#include <stdlib.h>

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
    "    'identity', a.attidentity, 'primary_key', coalesce(k.is_primary, false),"
    "    'replica_key', coalesce(k.is_replica, false),"
    "    'labels', case y.typtype when 'e' then"
    "      (select json_agg(json_build_object('label', enumlabel) order by enumsortorder)"
    "       from pg_enum where enumtypid = y.oid) end,"
    "    'toastable', a.attlen = -1 and a.attstorage <> 'p' and t.reltoastrelid <> 0) order by a.attnum) as list"
    "  from tables t join pg_attribute a on a.attrelid = t.oid and a.attnum > 0 and not a.attisdropped"
    "    join base b on b.oid = a.atttypid join pg_type y on y.oid = b.base left join base e on e.oid = y.typelem"
    "    left join keys k on k.oid = t.oid and k.attnum = a.attnum group by 1)"
    " select json_build_object('oid', t.oid::int8, 'schema', t.nspname, 'name', t.relname, 'kind', t.relkind,"
    "   'identity', t.relreplident, 'persistence', t.relpersistence, 'populated', t.relispopulated,"
    "   'of_extension', exists (select from pg_extension x where t.oid = any (x.extconfig)),"
    "   'pages', t.relpages, 'estimated_rows', greatest(t.reltuples, 0)::int8, 'columns', coalesce(c.list, '[]'),"
    "   'parents', case when t.relispartition then"
    "     (select json_agg(json_build_object('oid', p.oid::int8, 'schema', n.nspname, 'name', p.relname)"
    "        order by a.level)"
    "      from pg_partition_ancestors(t.oid) with ordinality a(oid, level) join pg_class p on p.oid = a.oid"
    "        join pg_namespace n on n.oid = p.relnamespace where a.level > 1) else '[]' end)"
    " from tables t left join columns c on c.oid = t.oid"
    " where not exists (select from pg_depend d where d.classid = 'pg_class'::regclass and d.objid = t.oid"
    "   and d.deptype = 'e' and not exists (select from pg_extension x where t.oid = any (x.extconfig)))"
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

bool catalog_list_tables(PGconn *connection, const Table ***tables, size_t *count, Error *error)
{
    *tables = NULL;
    *count = 0;
    PGresult *result = pg_query(connection, LIST_TABLES, PG_NO_PARAMETERS, error);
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
