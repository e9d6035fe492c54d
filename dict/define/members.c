#include "dict/define/members.h"

#include "common/base/text.h"
#include "common/pg/sql.h"
#include "dict/define/define.h"
#include "dict/expression/expression.h"

#include <stdlib.h>

enum {
    PARTITION_MAX_DEPTH = 10000,
};

void member_flag(json_t *tree, const char *key, bool value)
{
    if (value)
        tree_set_bool(tree, key, true);
}

void member_number(json_t *tree, const char *key, int64_t value)
{
    if (value != 0)
        tree_set_int(tree, key, value);
}

void member_letter(json_t *tree, const char *key, char letter)
{
    member_text(tree, key, (char[]){letter, '\0'});
}

void member_text(json_t *tree, const char *key, const char *text)
{
    if (text && *text)
        tree_set_text(tree, key, text);
}

void member_buffer(json_t *tree, const char *key, Buffer *text)
{
    member_text(tree, key, buffer_text(text));
    buffer_free(text);
}

void member_tree(json_t *tree, const char *key, json_t *value)
{
    if (json_array_size(value) + json_object_size(value) > 0)
        tree_set(tree, key, value);
    else
        json_decref(value);
}

void member_object(json_t *tree, const char *key, Database *database, Catalog catalog, uint32_t oid)
{
    Buffer sql = {0};
    name_add_sql(&sql, database, catalog, oid);
    member_buffer(tree, key, &sql);
}

void member_type(json_t *tree, const char *key, Database *database, uint32_t oid, int32_t typmod)
{
    Buffer sql = {0};
    name_add_catalog_type(&sql, database, oid, typmod);
    member_buffer(tree, key, &sql);
}

void member_collation(json_t *tree, Database *database, uint32_t collation, uint32_t usual)
{
    if (collation == 0 || collation == usual)
        return;
    member_object(tree, "collation", database, PG_COLLATION, collation);
    member_number(tree, "collation_oid", collation);
}

void member_texts(json_t *tree, const char *key, const Row *row, const char *column)
{
    Buffer texts = {0};
    const size_t count = row_texts(row, column, &texts);
    const char *text = (const char *)texts.data;
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        json_array_append_new(tree_array(tree, key),
                              tree_string(encoding_convert_name(renderer_encoding(row->database->renderer), text)));
    buffer_free(&texts);
}

void member_expression(json_t *tree, const char *key, const Row *row, const char *column, uint32_t relation)
{
    if (!row_datum(row, column).bytes)
        return;
    Arena arena = {0};
    tree_set(tree, key, expression_tree(row, column, node_from_column(row, column, &arena), relation));
    arena_free(&arena);
}

bool object_is_visible(const Row *row)
{
    if (!define_is_users((ObjectId){row->catalog, row_id(row)}))
        return false;
    if (row->catalog == PG_CLASS && row_oid(row, "relrewrite") != 0)
        return false;
    if (row->catalog != PG_NAMESPACE && schema_oid_of(row) == 0)
        return true;
    const char *schema = row->catalog == PG_NAMESPACE ? name_of(row) : name_of_schema(row);
    return *schema && !text_starts_with(schema, "pg_temp_") && !text_starts_with(schema, "pg_toast");
}

void member_extension(json_t *tree, const Row *row)
{
    Dependency membership;
    Row extension;
    if (logical_find_dependency(row, PG_EXTENSION, 'e', &membership) &&
        logical_get(row->database, PG_EXTENSION, membership.oid, &extension))
        member_text(tree, "extension", name_in(&extension, "extname"));
}

uint32_t type_collation(Database *database, uint32_t type)
{
    Row row;
    return logical_get(database, PG_TYPE, type, &row) ? row_oid(&row, "typcollation") : 0;
}

json_t *reference_to(Database *database, Catalog catalog, uint32_t oid)
{
    Row row;
    if (!logical_get(database, catalog, oid, &row))
        return NULL;
    json_t *reference = json_object();
    member_number(reference, "oid", oid);
    member_text(reference, "schema", name_of_schema(&row));
    member_text(reference, "name", name_of(&row));
    return reference;
}

json_t *references_to_parents(const Row *relation)
{
    Database *database = relation->database;
    json_t *parents = json_array();
    Row link;
    for (RowScan scan = logical_of(database, PG_INHERITS, row_id(relation)); logical_next(&scan, &link);) {
        const uint32_t parent = row_oid(&link, "inhparent");
        if (json_array_append_new(parents, reference_to(database, PG_CLASS, parent)) != 0)
            break;
        if (json_array_size(parents) > PARTITION_MAX_DEPTH)
            store_damaged(database->store, "relation %u is a partition of itself", parent);
        if (row_bool(relation, "relispartition"))
            scan = logical_of(database, PG_INHERITS, parent);
    }
    return parents;
}

json_t *reference_to_table(Database *database, uint32_t oid)
{
    Row row;
    if (!logical_get(database, PG_CLASS, oid, &row) || !object_is_visible(&row))
        return NULL;
    json_t *reference = reference_to(database, PG_CLASS, oid);
    if (!reference)
        return NULL;
    member_letter(reference, "kind", row_char(&row, "relkind"));
    if (row_bool(&row, "relispartition"))
        member_tree(reference, "parents", references_to_parents(&row));
    member_extension(reference, &row);
    return reference;
}

json_t *reference_to_column(Database *database, uint32_t relation, int32_t number)
{
    json_t *reference = json_object();
    member_text(reference, "name", name_of_column(database, relation, number));
    member_number(reference, "number", number);
    return reference;
}

json_t *references_to_columns(Database *database, uint32_t relation, const NumberList *numbers, size_t first,
                              size_t end)
{
    json_t *references = json_array();
    for (size_t i = first; i < end && i < numbers->count; i++) {
        if (numbers->items[i] != 0)
            json_array_append_new(references, reference_to_column(database, relation, (int32_t)numbers->items[i]));
    }
    return references;
}

void sql_add_columns(Buffer *sql, const json_t *columns, const char *before_last, const char *after_last)
{
    buffer_add_char(sql, '(');
    for (size_t i = 0; i < json_array_size(columns); i++) {
        buffer_format(sql, "%s%s", i > 0 ? ", " : "", i + 1 == json_array_size(columns) ? before_last : "");
        identifier_add(sql, tree_text_or_empty(json_array_get(columns, i), "name"));
    }
    buffer_format(sql, "%s)", after_last);
}

void sql_add_options(Buffer *sql, const char *opening, const json_t *options)
{
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i));
        const size_t size = strcspn(option, "=");
        char *name = string_copy_sized(option, size);
        sql_format(sql, "%s%s", i == 0 ? opening : ", ", i == 0 ? "(" : "");
        identifier_add(sql, name);
        sql_format(sql, "=%L%s", option + size + (option[size] == '='), i + 1 == json_array_size(options) ? ")" : "");
        free(name);
    }
}
