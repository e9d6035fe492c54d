#include "apply/ddl/change.h"

#include "common/base/text.h"

static const struct {
    const char *name;
    const char *keyword;
    const char *catalog;
    const char *lookup; /* of the name in $1 */
} KINDS[KIND_COUNT] = {
    [KIND_SCHEMA] = {"schema", "SCHEMA", "pg_namespace", "SELECT oid FROM pg_namespace WHERE nspname = $1"},
    [KIND_EXTENSION] = {"extension", "EXTENSION", "pg_extension", "SELECT oid FROM pg_extension WHERE extname = $1"},
    [KIND_TYPE] = {"type", "TYPE", "pg_type", "SELECT to_regtype($1)::oid"},
    [KIND_TABLE] = {"table", "TABLE", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_VIEW] = {"view", "VIEW", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_SEQUENCE] = {"sequence", "SEQUENCE", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_FUNCTION] = {"function", "ROUTINE", "pg_proc", "SELECT to_regprocedure($1)::oid"},
    [KIND_INDEX] = {"index", "INDEX", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_CONSTRAINT] = {"constraint", "CONSTRAINT", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_TRIGGER] = {"trigger", "TRIGGER", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_RULE] = {"rule", "RULE", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_POLICY] = {"policy", "POLICY", "pg_class", "SELECT to_regclass($1)::oid"},
    [KIND_TEXT] = {"text", NULL, NULL, NULL},
};

Kind kind_from_name(const char *name)
{
    Kind kind = KIND_SCHEMA;
    while (kind < KIND_COUNT && !text_equal(name, KINDS[kind].name))
        kind++;
    return kind;
}

const json_t *change_tree(const Change *change)
{
    return change->after ? change->after : change->before;
}

static Kind kind_of_target(const Change *change)
{
    return json_object_get(change_tree(change), "domain") ? KIND_TYPE : change->kind;
}

const char *change_catalog(const Change *change)
{
    return KINDS[kind_of_target(change)].catalog;
}

const char *change_keyword(const Change *change)
{
    if (change->kind == KIND_VIEW && tree_kind_is(change_tree(change), 'f'))
        return "FOREIGN TABLE";
    return KINDS[change->kind].keyword;
}

bool change_is_part(const Change *change)
{
    return change->kind >= KIND_CONSTRAINT && change->kind <= KIND_POLICY;
}

const json_t *tree_owning_table(const json_t *tree)
{
    const json_t *table = json_object_get(tree, "table");
    return json_is_object(table) ? table : json_object_get(json_object_get(tree, "owner"), "table");
}

bool change_is_creation(const Change *change)
{
    return !change->before;
}

bool change_is_alteration(const Change *change)
{
    return change->before && change->after && !change->indirect;
}

bool change_is_drop(const Change *change)
{
    return !change->after;
}

bool trees_differ(const json_t *before, const json_t *after, const char *key)
{
    const json_t *earlier = json_object_get(before, key);
    const json_t *later = json_object_get(after, key);
    return earlier != later && !json_equal(earlier, later);
}

bool trees_differ_in_name(const json_t *before, const json_t *after)
{
    return trees_differ(before, after, "name") || trees_differ(before, after, "schema");
}

json_t *tree_side(const json_t *change, const char *side)
{
    json_t *tree = json_object_get(change, side);
    return json_is_object(tree) ? tree : NULL;
}

bool change_touches(const Change *change, const char *key)
{
    return trees_differ(change->before, change->after, key);
}

bool tree_kind_is(const json_t *tree, char kind)
{
    return tree_text_or_empty(tree, "kind")[0] == kind;
}

const json_t *tree_find(const json_t *tree, const char *array, const char *key, int64_t value)
{
    size_t index;
    const json_t *member;
    json_array_foreach(json_object_get(tree, array), index, member) {
        if (tree_int(member, key) == value)
            return member;
    }
    return NULL;
}

const json_t *tree_host(const json_t *tree)
{
    const json_t *domain = json_object_get(tree, "domain");
    return domain ? domain : json_object_get(tree, "table");
}

static const char *plain_name(Carrier *carrier, const json_t *tree)
{
    const char *schema = tree_text(tree, "schema");
    return carrier_sql(carrier, "%s%s%s", schema ? schema : "", schema ? "." : "", tree_text_or_empty(tree, "name"));
}

Subject change_subject(Carrier *carrier, const Change *change)
{
    const json_t *tree = change_tree(change);
    const bool is_stored_view = change->kind == KIND_TABLE && tree_kind_is(tree, 'm');
    const char *kind = is_stored_view ? "materialized view" : KINDS[change->kind].name;
    const char *label = carrier_sql(carrier, "%s %s", kind, plain_name(carrier, tree));
    if (change_is_part(change))
        label = carrier_sql(carrier, "%s %s on %s", kind, tree_text_or_empty(tree, "name"),
                            plain_name(carrier, tree_host(tree)));
    else if (change->kind == KIND_FUNCTION)
        label = carrier_sql(carrier, "%s(%s)", label, tree_text_or_empty(tree, "arguments"));
    return (Subject){change->oid, "", label};
}

void change_locate(Carrier *carrier, Change *change)
{
    const json_t *tree = change_is_part(change) ? tree_host(change->before) : change->before;
    const char *name = change->kind <= KIND_EXTENSION ? tree_text_or_empty(tree, "name") : carrier_name(carrier, tree);
    if (change->kind == KIND_FUNCTION) {
        name = carrier_sql(carrier, "%s(%s)", name, tree_text_or_empty(tree, "arguments"));
        /* An argument's type that the target lacks is an error. */
        if (!carrier_try(carrier, carrier_sql(carrier, "SELECT to_regprocedure(%L)", name)))
            return;
    }
    change->target = carrier_value(carrier, KINDS[kind_of_target(change)].lookup, PG_PARAMETERS(name));
    change->is_typed = change->kind == KIND_TABLE && change->target && change->after &&
                       change_touches(change, "columns") &&
                       carrier_value(carrier, "SELECT 1 FROM pg_class WHERE oid = $1 AND reloftype <> 0",
                                     PG_PARAMETERS(change->target));
}

const char *change_target_name(Carrier *carrier, const Change *change)
{
    return change->target ? carrier_value(carrier, "SELECT identity FROM pg_identify_object($1::regclass, $2, 0)",
                                          PG_PARAMETERS(change_catalog(change), change->target))
                          : NULL;
}
