#include "apply/compare/lacks.h"

#include "common/base/map.h"
#include "common/pg/rows.h"

#include <stdlib.h>

/* An owner's own privileges are left out, since versions differ in them. So is MAINTAIN, which only some have. */
#define GRANTS_IN(list, owner, suffix) \
    " select privilege_type || " suffix \
    " || ' to ' || case grantee when 0 then 'public' else grantee::regrole::text end" \
    "   || case when is_grantable then ' with grant option' else '' end" \
    " from " list " where grantee <> " owner " and privilege_type <> 'MAINTAIN'"

/* clang-format off */
static const char RIGHTS[] =
    "select c.oid::int8, c.relkind::text as kind, n.nspname as schema, c.relname as name,"
    " (select t.relname from pg_depend d join pg_class t on t.oid = d.refobjid where c.relkind = 'S'"
    "   and (d.classid, d.objid, d.refclassid) = (c.tableoid, c.oid, c.tableoid) and d.deptype in ('a', 'i')) as table,"
    " c.relowner::regrole::text as owner,"
    " (select string_agg(g, ', ' order by g collate \"C\") from ("
    GRANTS_IN("aclexplode(c.relacl)", "c.relowner", "''") " union"
    GRANTS_IN("pg_attribute a, aclexplode(a.attacl)", "c.relowner", "' of a column'") " and a.attrelid = c.oid"
    "   and not a.attisdropped) s(g)) as grants"
    " from pg_class c join pg_namespace n on n.oid = c.relnamespace"
    " where c.relkind in ('r', 'p', 'm', 'v', 'S') and c.oid >= 16384 and c.relpersistence <> 't' and nspname <> 'placer'"
    "   and not exists (select from pg_depend d where (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))"
    " union all select n.oid::int8, 'n', n.nspname, '', null, n.nspowner::regrole::text,"
    " (select string_agg(g, ', ' order by g collate \"C\") from ("
    GRANTS_IN("aclexplode(n.nspacl)", "n.nspowner", "''") ") s(g))"
    " from pg_namespace n where n.oid >= 16384 and nspname !~ '^(pg_|placer$|public$)' order by 3, 4";
/* clang-format on */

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
        if (plan->source->kind == 'r' && text_equal(tree_text(plan->source->tree, "persistence"), "u"))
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

/* Its name is NULL if the rules leave the object out. A schema has the name "". */
static TableName name_on_target(const ApplySettings *settings, const Map *plans, const json_t *object)
{
    const RuleSet *rules = settings->rules;
    const TablePlan *plan = map_get(plans, (uint64_t)tree_int(object, "oid"));
    const TableName name = {tree_text_or_empty(object, "schema"), tree_text_or_empty(object, "name")};
    const TableName table = {name.schema, tree_text(object, "table")};
    const TableName *owner = table.name ? &table : NULL;
    switch (tree_text_or_empty(object, "kind")[0]) {
    case 'n':
        return (TableName){rule_set_target_schema(rules, settings->database, name.schema), ""};
    case 'S':
        return rule_set_includes_sequence(rules, settings->database, name, owner)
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
    find_unlogged(inventory, lacks);
    const bool read = find_large_objects(source, target, lacks, error) &&
                      pg_query_rows(source, RIGHTS, PG_NO_PARAMETERS, &ours, error) &&
                      pg_query_rows(target, RIGHTS, PG_NO_PARAMETERS, &theirs, error);
    if (read)
        match_rights(settings, inventory, ours, theirs, lacks);
    json_decref(ours);
    json_decref(theirs);
    return read;
}
