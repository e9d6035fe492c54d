#include "dict/define/define.h"

#include "common/base/text.h"
#include "dict/define/kinds.h"

#define VIEW_RULE "_RETURN"

static bool define_schema(const Row *schema, json_t *tree)
{
    (void)schema;
    (void)tree;
    return true;
}

static bool define_extension(const Row *extension, json_t *tree)
{
    Buffer scratch = {0};
    Buffer version = {0};
    const Datum text = row_payload(extension, "extversion", &scratch);
    buffer_add(&version, text.bytes, text.size);
    member_buffer(tree, "version", &version);
    buffer_free(&scratch);
    return true;
}

static void add_owner(const Row *sequence, json_t *tree)
{
    Dependency link;
    const bool identity = logical_find_dependency(sequence, PG_CLASS, 'i', &link);
    if (!identity && !logical_find_dependency(sequence, PG_CLASS, 'a', &link))
        return;
    json_t *owner = tree_object(tree, "owner");
    member_tree(owner, "table", reference_to_table(sequence->database, link.oid));
    member_text(owner, "column", name_of_column(sequence->database, link.oid, link.column));
    member_number(owner, "number", link.column);
    member_flag(owner, "identity", identity);
}

static bool define_sequence(const Row *relation, json_t *tree)
{
    Row sequence;
    if (!logical_get(relation->database, PG_SEQUENCE, row_id(relation), &sequence))
        return false;
    member_type(tree, "type", relation->database, row_oid(&sequence, "seqtypid"), -1);
    tree_set_int(tree, "start", row_int(&sequence, "seqstart"));
    tree_set_int(tree, "increment", row_int(&sequence, "seqincrement"));
    tree_set_int(tree, "minimum", row_int(&sequence, "seqmin"));
    tree_set_int(tree, "maximum", row_int(&sequence, "seqmax"));
    tree_set_int(tree, "cache", row_int(&sequence, "seqcache"));
    member_flag(tree, "cycle", row_bool(&sequence, "seqcycle"));
    member_flag(tree, "unlogged", row_char(relation, "relpersistence") == 'u');
    add_owner(relation, tree);
    return true;
}

static bool define_view(const Row *relation, json_t *tree)
{
    uint32_t fingerprint = row_fingerprint(relation, COLUMNS("reloptions"));
    Row row;
    for (RowScan scan = logical_of(relation->database, PG_REWRITE, row_id(relation)); logical_next(&scan, &row);) {
        if (text_equal(row_name(&row, "rulename"), VIEW_RULE))
            fingerprint += row_fingerprint(&row, COLUMNS("ev_action"));
    }
    for (RowScan scan = logical_of(relation->database, PG_ATTRIBUTE, row_id(relation)); logical_next(&scan, &row);)
        fingerprint += row_fingerprint(&row, COLUMNS("attnum", "attname", "atttypid", "atttypmod"));
    member_letter(tree, "kind", row_char(relation, "relkind"));
    member_number(tree, "fingerprint", fingerprint);
    return true;
}

static bool define_function(const Row *function, json_t *tree)
{
    Dependency owner;
    /* A range type's constructors come and go with it. */
    if (logical_find_dependency(function, PG_TYPE, 'i', &owner))
        return false;
    NumberList types;
    Buffer arguments = {0};
    row_numbers(function, "proargtypes", &types);
    for (size_t i = 0; i < types.count; i++) {
        buffer_add_text(&arguments, i > 0 ? ", " : "");
        name_add_catalog_type(&arguments, function->database, types.items[i], -1);
    }
    member_letter(tree, "kind", row_char(function, "prokind"));
    member_buffer(tree, "arguments", &arguments);
    member_number(
        tree, "fingerprint",
        row_fingerprint(function, COLUMNS("prolang", "procost", "prorows", "prosecdef", "proleakproof", "proisstrict",
                                          "provolatile", "proparallel", "prorettype", "proargnames", "proargdefaults",
                                          "prosrc", "probin", "prosqlbody", "proconfig")));
    return true;
}

static bool define_attachment(const Row *row, json_t *tree, const char *table_column, const char *const *columns)
{
    member_tree(tree, "table", reference_to_table(row->database, row_oid(row, table_column)));
    member_number(tree, "fingerprint", row_fingerprint(row, columns));
    return json_object_get(tree, "table") != NULL;
}

static bool define_trigger(const Row *trigger, json_t *tree)
{
    member_flag(tree, "inherited", row_oid(trigger, "tgparentid") != 0);
    return !row_bool(trigger, "tgisinternal") &&
           define_attachment(trigger, tree, "tgrelid",
                             COLUMNS("tgfoid", "tgtype", "tgenabled", "tgdeferrable", "tginitdeferred", "tgattr",
                                     "tgargs", "tgqual", "tgoldtable", "tgnewtable"));
}

static bool define_rule(const Row *rule, json_t *tree)
{
    return !text_equal(row_name(rule, "rulename"), VIEW_RULE) &&
           define_attachment(rule, tree, "ev_class",
                             COLUMNS("ev_type", "ev_enabled", "is_instead", "ev_qual", "ev_action"));
}

static bool define_policy(const Row *policy, json_t *tree)
{
    return define_attachment(policy, tree, "polrelid",
                             COLUMNS("polcmd", "polpermissive", "polroles", "polqual", "polwithcheck"));
}

static const struct {
    const char *name;
    Catalog catalog;
    const char *relation_kinds; /* of those in pg_class */
    bool (*add_members)(const Row *row, json_t *tree);
} KINDS[DEFINITION_KIND_COUNT] = {
    [DEFINITION_NONE] = {"none", CATALOG_COUNT, NULL, NULL},
    [DEFINITION_SCHEMA] = {"schema", PG_NAMESPACE, NULL, define_schema},
    [DEFINITION_EXTENSION] = {"extension", PG_EXTENSION, NULL, define_extension},
    [DEFINITION_TYPE] = {"type", PG_TYPE, NULL, define_type},
    [DEFINITION_TABLE] = {"table", PG_CLASS, "rpm", define_table},
    [DEFINITION_SEQUENCE] = {"sequence", PG_CLASS, "S", define_sequence},
    [DEFINITION_CONSTRAINT] = {"constraint", PG_CONSTRAINT, NULL, define_constraint},
    [DEFINITION_INDEX] = {"index", PG_CLASS, "iI", define_index},
    [DEFINITION_VIEW] = {"view", PG_CLASS, "vf", define_view},
    [DEFINITION_FUNCTION] = {"function", PG_PROC, NULL, define_function},
    [DEFINITION_TRIGGER] = {"trigger", PG_TRIGGER, NULL, define_trigger},
    [DEFINITION_RULE] = {"rule", PG_REWRITE, NULL, define_rule},
    [DEFINITION_POLICY] = {"policy", PG_POLICY, NULL, define_policy},
};

const char *definition_kind_name(DefinitionKind kind)
{
    return KINDS[kind].name;
}

bool define_covers(Catalog catalog)
{
    for (DefinitionKind kind = DEFINITION_SCHEMA; kind < DEFINITION_KIND_COUNT; kind++) {
        if (KINDS[kind].catalog == catalog)
            return true;
    }
    return false;
}

bool define_is_users(ObjectId object)
{
    return object.oid >= FIRST_USER_OID || (object.catalog == PG_NAMESPACE && object.oid == PUBLIC_SCHEMA);
}

static DefinitionKind kind_of(const Row *row)
{
    for (DefinitionKind kind = DEFINITION_SCHEMA; kind < DEFINITION_KIND_COUNT; kind++) {
        const char *letters = KINDS[kind].relation_kinds;
        if (KINDS[kind].catalog == row->catalog && (!letters || strchr(letters, row_char(row, "relkind"))))
            return kind;
    }
    return DEFINITION_NONE;
}

Definition define_object(Database *database, ObjectId object)
{
    Row row;
    if (!logical_get(database, object.catalog, object.oid, &row) || kind_of(&row) == DEFINITION_NONE ||
        !object_is_visible(&row))
        return (Definition){0};
    const Definition definition = {kind_of(&row), json_object()};
    member_number(definition.tree, "oid", object.oid);
    member_text(definition.tree, "schema", name_of_schema(&row));
    member_number(definition.tree, "schema_oid", schema_oid_of(&row));
    member_text(definition.tree, "name", name_of(&row));
    member_extension(definition.tree, &row);
    if (KINDS[definition.kind].add_members(&row, definition.tree))
        return definition;
    json_decref(definition.tree);
    return (Definition){0};
}
