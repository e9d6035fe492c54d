#include "dict/ddl/reprinted.h"

#include "common/base/text.h"
#include "dict/cache/types.h"
#include "dict/ddl/versions.h"

typedef struct {
    Database *database;
    uint32_t type;
    json_t *labels; /* the old and new names of those that were renamed */
    json_t *changes;
    Map tables;  /* by OID: the `after` of each table's change */
    Map visited; /* by OID */
} Marking;

static json_t *renamed_labels(const json_t *before, const json_t *after)
{
    json_t *labels = json_array();
    Map names = {0};
    size_t at;
    json_t *label;
    json_array_foreach(json_object_get(before, "labels"), at, label)
        map_put(&names, (uint64_t)tree_int(label, "oid"), json_object_get(label, "label"));
    json_array_foreach(json_object_get(after, "labels"), at, label) {
        json_t *earlier = map_get(&names, (uint64_t)tree_int(label, "oid")), *later = json_object_get(label, "label");
        if (earlier && !json_equal(earlier, later)) {
            json_array_append(labels, earlier);
            json_array_append(labels, later);
        }
    }
    map_free(&names, NULL);
    return labels;
}

static bool changes_fields(const json_t *before, const json_t *after)
{
    const json_t *earlier = json_object_get(before, "columns"), *later = json_object_get(after, "columns");
    bool changes = json_array_size(earlier) != json_array_size(later);
    for (size_t at = 0; !changes && at < json_array_size(later); at++)
        changes = tree_int(json_array_get(earlier, at), "number") != tree_int(json_array_get(later, at), "number");
    return changes;
}

static bool holds(const Type *type, uint32_t oid)
{
    bool found = type && (type->oid == oid || holds(type->inner, oid));
    for (size_t at = 0; type && !found && at < type->attribute_count; at++)
        found = holds(type->attributes[at].type, oid);
    return found;
}

static bool mark_columns(const Marking *marking, const json_t *table)
{
    bool marked = false;
    size_t at;
    json_t *column;
    json_array_foreach(json_object_get(table, "columns"), at, column) {
        if (!holds(types_get(marking->database, (uint32_t)tree_int(column, "type_oid")), marking->type))
            continue;
        json_t *labels = tree_array(column, "reprinted");
        if (tree_int(column, "base_type_oid") == marking->type)
            json_array_extend(labels, marking->labels);
        marked = true;
    }
    return marked;
}

static void mark_table(Marking *marking, uint32_t oid, json_t *present)
{
    const json_t *listed = map_get(&marking->tables, oid);
    json_t *after = listed ? NULL : json_deep_copy(present);
    if (mark_columns(marking, listed ? listed : after) && !listed)
        json_array_append_new(marking->changes, json_pack("{s:s, s:O, s:O, s:b}", "kind", "table", "before", present,
                                                          "after", after, "indirect", true));
    json_decref(after);
}

/* A domain, range or composite may stand between the type and a table. */
static void mark_users(Marking *marking, uint32_t type)
{
    ObjectId user;
    for (Scan scan = versions_mentions_of(marking->database, type);
         versions_next_mention(marking->database, &scan, &user);) {
        if ((user.catalog != PG_TYPE && user.catalog != PG_CLASS) || map_put(&marking->visited, user.oid, marking))
            continue;
        const Definition present = versions_present(marking->database, user).definition;
        const uint32_t multirange = (uint32_t)tree_int(json_object_get(present.tree, "multirange"), "oid");
        Row relation;
        if (present.kind == DEFINITION_TABLE)
            mark_table(marking, user.oid, present.tree);
        json_decref(present.tree);
        if (user.catalog == PG_TYPE)
            mark_users(marking, user.oid);
        else if (logical_get(marking->database, PG_CLASS, user.oid, &relation) && row_oid(&relation, "reltype"))
            mark_users(marking, row_oid(&relation, "reltype"));
        if (multirange)
            mark_users(marking, multirange);
    }
}

void reprinted_mark(Database *database, const json_t *change, json_t *changes)
{
    const json_t *before = json_object_get(change, "before"), *after = json_object_get(change, "after");
    if (!text_equal(tree_text(change, "kind"), "type") || !json_is_object(before) || !json_is_object(after))
        return;
    Marking marking = {database, (uint32_t)tree_int(after, "oid"), renamed_labels(before, after), changes, {0}, {0}};
    if (json_array_size(marking.labels) > 0 || changes_fields(before, after)) {
        size_t at;
        const json_t *other;
        json_array_foreach(changes, at, other) {
            json_t *table = json_object_get(other, "after");
            if (text_equal(tree_text(other, "kind"), "table") && json_is_object(table))
                map_put(&marking.tables, (uint64_t)tree_int(table, "oid"), table);
        }
        mark_users(&marking, marking.type);
    }
    json_decref(marking.labels);
    map_free(&marking.tables, NULL);
    map_free(&marking.visited, NULL);
}
