#include "dict/define/kinds.h"

#include <stdlib.h>

typedef struct {
    float order;
    json_t *tree;
} Label;

static int compare_labels(const void *left, const void *right)
{
    const float first = ((const Label *)left)->order;
    const float second = ((const Label *)right)->order;
    return (first > second) - (first < second);
}

static void add_labels(const Row *type, json_t *tree)
{
    Label *labels = NULL;
    size_t count = 0;
    size_t capacity = 0;
    Row row;
    for (RowScan scan = logical_of(type->database, PG_ENUM, row_id(type)); logical_next(&scan, &row); count++) {
        labels = memory_grow(labels, &capacity, count + 1, sizeof *labels);
        labels[count] = (Label){row_float(&row, "enumsortorder"), json_object()};
        member_number(labels[count].tree, "oid", row_id(&row));
        tree_set_text(labels[count].tree, "label", name_in(&row, "enumlabel"));
    }
    if (count > 0)
        qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(tree_array(tree, "labels"), labels[i].tree);
    free(labels);
}

static void add_domain(const Row *type, json_t *tree)
{
    Database *database = type->database;
    const uint32_t base = row_oid(type, "typbasetype");
    member_type(tree, "base_type", database, base, (int32_t)row_int(type, "typtypmod"));
    member_number(tree, "base_type_oid", base);
    tree_set_int(tree, "typmod", row_int(type, "typtypmod"));
    member_collation(tree, database, row_oid(type, "typcollation"), type_collation(database, base));
    member_flag(tree, "not_null", row_bool(type, "typnotnull"));
    member_expression(tree, "default", type, "typdefaultbin", 0);
}

static bool add_composite(const Row *type, json_t *tree)
{
    Row relation;
    if (!logical_get(type->database, PG_CLASS, row_oid(type, "typrelid"), &relation) ||
        row_char(&relation, "relkind") != 'c')
        return false;
    tree_set(tree, "columns", define_columns(type->database, row_id(&relation)));
    return true;
}

static bool add_range(const Row *type, json_t *tree)
{
    Database *database = type->database;
    Row range;
    if (!logical_get(database, PG_RANGE, row_id(type), &range))
        return false;
    const uint32_t subtype = row_oid(&range, "rngsubtype");
    member_type(tree, "subtype", database, subtype, -1);
    member_number(tree, "subtype_oid", subtype);
    member_collation(tree, database, row_oid(&range, "rngcollation"), type_collation(database, subtype));
    member_object(tree, "operator_class", database, PG_OPCLASS, row_oid(&range, "rngsubopc"));
    member_object(tree, "canonical", database, PG_PROC, row_oid(&range, "rngcanonical"));
    member_object(tree, "subtype_diff", database, PG_PROC, row_oid(&range, "rngsubdiff"));
    member_tree(tree, "multirange", reference_to(database, PG_TYPE, row_oid(&range, "rngmultitypid")));
    return true;
}

bool define_type(const Row *type, json_t *tree)
{
    Dependency owner;
    /* Arrays and multiranges. */
    if (logical_find_dependency(type, PG_TYPE, 'i', &owner))
        return false;
    member_letter(tree, "kind", row_char(type, "typtype"));
    switch (row_char(type, "typtype")) {
    case 'c':
        return add_composite(type, tree);
    case 'r':
        return add_range(type, tree);
    case 'd':
        add_domain(type, tree);
        return true;
    case 'e':
        add_labels(type, tree);
        return true;
    default:
        return true;
    }
}
