#include "apply/compare/lacks.h"

#include "apply/ddl/extension_tables.h"
#include "common/base/map.h"
#include "common/pg/rows.h"

#include <stdlib.h>

enum {
    VERSION_15 = 150000,
};

/* Owners and grants. An owner's own privileges are left out, since versions differ in them, and so is MAINTAIN. Schema
 * public changed its owner and grants in PostgreSQL 15, so $1 says whether to list it. */
static const char RIGHTS[] =
    "with objects(catalog, oid, kind, schema_oid, name, owner, acl) as ("
    "  select tableoid, oid, relkind::text, relnamespace, relname::text collate \"default\", relowner,"
    "    relacl from pg_class where relkind in ('r', 'p', 'm', 'v', 'S') and oid >= 16384"
    "  union all select tableoid, oid, 'f', pronamespace,"
    "    (proname || '(' || oidvectortypes(proargtypes) || ')') collate \"default\", proowner,"
    "    coalesce(proacl, acldefault('f', proowner)) from pg_proc where oid >= 16384"
    "  union all select tableoid, oid, 'n', oid, '', nspowner, nspacl from pg_namespace"
    "    where case nspname when 'public' then $1::bool else oid >= 16384 end)"
    " select o.oid::int8, kind, nspname as schema, name, owner::regrole::text,"
    "  (select relname from pg_depend d join pg_class t on t.oid = refobjid where kind = 'S' and deptype in ('a', 'i')"
    "    and (classid, objid, refclassid) = (catalog, o.oid, catalog)) as table,"
    "  (select refobjid::int8 from pg_depend where kind = 'S' and deptype in ('a', 'i')"
    "    and (classid, objid, refclassid) = (catalog, o.oid, catalog)) as table_oid,"
    "  (select string_agg(g, ', ' order by g) from (select distinct (privilege_type || part || ' to '"
    "      || case grantee when 0 then 'public' else grantee::regrole::text end"
    "      || case when is_grantable then ' with grant option' else '' end) collate \"C\""
    "    from (select acl, '' union all select attacl, ' of a column' from pg_attribute"
    "      where attrelid = o.oid and attacl is not null and not attisdropped and kind not in ('f', 'n')) l(list, "
    "part),"
    "      aclexplode(list) where grantee <> owner and privilege_type <> 'MAINTAIN') s(g)) as grants"
    " from objects o join pg_namespace n on n.oid = schema_oid where nspname !~ '^(pg_|placer$)' and not exists"
    "  (select from pg_depend where (classid, objid) = (catalog, o.oid) and (deptype = 'e' or deptype = 'i' and kind = "
    "'f'))"
    " order by 3, 4";

static const char LARGE_OBJECTS[] = "select count(*) || ':' || sum(oid::int8) from pg_largeobject_metadata";

void lacks_add(json_t *lacks, char *object, const char *reason, const char *remedy)
{
    bool known = false;
    for (size_t i = 0; !known && i < json_array_size(lacks); i++)
        known = text_equal(tree_text(json_array_get(lacks, i), "object"), object);
    if (!known) {
        json_t *lack = json_object();
        tree_set_text(lack, "object", object);
        tree_set_text(lack, "reason", reason);
        tree_set_text(lack, "remedy", remedy);
        json_array_append_new(lacks, lack);
    }
    free(object);
}

static void find_unlogged(const Inventory *inventory, json_t *lacks)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const TablePlan *plan = inventory->plans[i];
        if (plan->source->kind == 'r' && text_equal(tree_text(table_tree(plan->source), "persistence"), "u"))
            lacks_add(lacks, string_format("the content of table %s.%s", plan->target->schema, plan->target->name),
                      "the table is unlogged, so its rows are not in the log",
                      "Run ALTER TABLE ... SET LOGGED on the source, or exclude the table.");
    }
}

static bool find_large_objects(PGconn *source, PGconn *target, json_t *lacks, Error *error)
{
    char *ours = NULL;
    char *theirs = NULL;
    const bool read = pg_query_value(source, LARGE_OBJECTS, PG_NO_PARAMETERS, &ours, error) &&
                      pg_query_value(target, LARGE_OBJECTS, PG_NO_PARAMETERS, &theirs, error);
    if (read && ours && !text_equal(ours, theirs))
        lacks_add(lacks, string_copy("large objects"), "they are not in the log as rows, and the target's differ",
                  "Copy them with: pg_dump --data-only --blobs --exclude-table-data='*.*' SOURCE | psql TARGET");
    free(ours);
    free(theirs);
    return read;
}

static bool find_added_tables(const ApplySettings *settings, PGconn *source, PGconn *target, json_t *lacks,
                              Error *error)
{
    json_t *tables = json_array();
    const bool read = added_tables_find(source, target, settings->rules, settings->database, tables, error);
    for (size_t at = 0; at < json_array_size(tables); at++) {
        const json_t *table = json_array_get(tables, at);
        char *remedy = added_table_remedy(table, settings->name);
        lacks_add(lacks,
                  string_format("table %s.%s", tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name")),
                  ADDED_TABLE_REASON, remedy);
        free(remedy);
    }
    json_decref(tables);
    return read;
}

/* Its name is NULL if the rules leave the object out. A schema has the name "". */
static TableName name_on_target(const ApplySettings *settings, const Map *plans, const json_t *object)
{
    const RuleSet *rules = settings->rules;
    const TablePlan *plan = map_get(plans, (uint64_t)tree_int(object, "oid"));
    const TableName name = {tree_text_or_empty(object, "schema"), tree_text_or_empty(object, "name")};
    const TableName table = {name.schema, tree_text(object, "table")};
    const TableName *owner = table.name ? &table : NULL;
    const Table owning_table = {
        .oid = (uint32_t)tree_int(object, "table_oid"), .schema = table.schema, .name = table.name};
    switch (tree_text_or_empty(object, "kind")[0]) {
    case 'n':
    case 'f':
        return (TableName){rule_set_target_schema(rules, settings->database, name.schema), name.name};
    case 'S':
        return rule_set_includes_sequence(rules, settings->database, name, owner ? &owning_table : NULL)
                   ? rule_set_target_sequence(rules, settings->database, name, owner)
                   : (TableName){0};
    case 'v':
        return rule_set_includes_name(rules, settings->database, name)
                   ? rule_set_target_name(rules, settings->database, name)
                   : (TableName){0};
    default:
        return plan ? (TableName){plan->target->schema, plan->target->name} : (TableName){0};
    }
}

static void compare_rights(const json_t *ours, const json_t *theirs, const char *member, json_t *lacks)
{
    if (text_equal(tree_text(ours, member), tree_text(theirs, member)))
        return;
    const char *name = tree_text_or_empty(theirs, "name");
    char *reason = string_format("the source has %s, and the target %s",
                                 tree_text(ours, member) ? tree_text(ours, member) : "none",
                                 tree_text(theirs, member) ? tree_text(theirs, member) : "none");
    lacks_add(lacks,
              string_format("the %s of %s%s%s%s", member, *name ? "" : "schema ", tree_text_or_empty(theirs, "schema"),
                            *name ? "." : "", name),
              reason, "Run GRANT, REVOKE or ALTER ... OWNER TO on the target.");
    free(reason);
}

static void match_rights(const ApplySettings *settings, const Inventory *inventory, const json_t *source,
                         const json_t *target, json_t *lacks)
{
    Map plans = {0};
    for (size_t i = 0; i < inventory->count; i++)
        map_put(&plans, inventory->plans[i]->source->oid, inventory->plans[i]);
    json_t *by_name = json_object();
    size_t at;
    json_t *object;
    json_array_foreach(target, at, object) {
        tree_set(tree_object(by_name, tree_text_or_empty(object, "schema")), tree_text_or_empty(object, "name"),
                 json_incref(object));
    }
    json_array_foreach(source, at, object) {
        const TableName name = name_on_target(settings, &plans, object);
        const json_t *theirs = name.name ? json_object_get(json_object_get(by_name, name.schema), name.name) : NULL;
        if (theirs) {
            compare_rights(object, theirs, "owner", lacks);
            compare_rights(object, theirs, "grants", lacks);
        } else if (name.name && map_get(&plans, (uint64_t)tree_int(object, "oid"))) {
            lacks_add(lacks, string_format("table %s.%s", name.schema, name.name), "the target does not have it",
                      "Load it with \"placer instantiate\".");
        }
    }
    json_decref(by_name);
    map_free(&plans, NULL);
}

bool lacks_find(const ApplySettings *settings, const Inventory *inventory, PGconn *target, json_t *lacks, Error *error)
{
    PGconn *source = inventory->snapshot.connection;
    json_t *ours = NULL;
    json_t *theirs = NULL;
    const char *with_public =
        (PQserverVersion(source) < VERSION_15) == (PQserverVersion(target) < VERSION_15) ? "true" : "false";
    find_unlogged(inventory, lacks);
    const bool read = find_large_objects(source, target, lacks, error) &&
                      find_added_tables(settings, source, target, lacks, error) &&
                      pg_query_rows(source, RIGHTS, PG_PARAMETERS(with_public), &ours, error) &&
                      pg_query_rows(target, RIGHTS, PG_PARAMETERS(with_public), &theirs, error);
    if (read)
        match_rights(settings, inventory, ours, theirs, lacks);
    json_decref(ours);
    json_decref(theirs);
    return read;
}
