#include "dict/define/table_catalog.h"

#include "common/base/text.h"
#include "dict/define/members.h"
#include "dict/define/view_reads.h"

enum {
    FIRST_WITH_LOCALES_AS_TEXT = 15
};

static void member_locale(json_t *tree, const char *key, const Row *row, const char *column)
{
    if (row->database->info.major_version < FIRST_WITH_LOCALES_AS_TEXT) {
        member_text(tree, key, row_name(row, column));
        return;
    }
    Buffer scratch = {0};
    Buffer name = {0};
    const Datum text = row_payload(row, column, &scratch);
    buffer_add(&name, text.bytes, text.size);
    member_buffer(tree, key, &name);
    buffer_free(&scratch);
}

static json_t *collation_entry(json_t *catalog, uint32_t oid)
{
    return tree_object(tree_object(catalog, "collations"), oid_key_text(oid).text);
}

/* The column of the locale has had two names. */
static void add_default_collation(Database *database, json_t *catalog)
{
    Row row;
    if (!logical_get(database, PG_DATABASE, database->info.oid, &row))
        return;
    json_t *entry = collation_entry(catalog, DEFAULT_COLLATION_OID);
    member_letter(entry, "provider", row_char(&row, "datlocprovider"));
    member_locale(entry, "collate", &row, "datcollate");
    member_locale(entry, "ctype", &row, "datctype");
    member_locale(entry, "locale", &row, "daticulocale");
    member_locale(entry, "locale", &row, "datlocale");
}

static void add_collation(Database *database, uint32_t oid, json_t *catalog)
{
    Row row;
    if (oid == 0 || oid == DEFAULT_COLLATION_OID || !logical_get(database, PG_COLLATION, oid, &row))
        return;
    json_t *entry = collation_entry(catalog, oid);
    member_letter(entry, "provider", row_char(&row, "collprovider"));
    member_locale(entry, "collate", &row, "collcollate");
    member_locale(entry, "ctype", &row, "collctype");
    member_locale(entry, "locale", &row, "colliculocale");
    member_locale(entry, "locale", &row, "colllocale");
    member_flag(entry, "nondeterministic", !row_bool(&row, "collisdeterministic"));
}

static bool is_built_in(uint32_t type, uint32_t base)
{
    return type == base && type < FIRST_USER_OID;
}

static void add_column(Database *database, const json_t *column, json_t *catalog)
{
    const uint32_t type = (uint32_t)tree_int(column, "type_oid");
    const uint32_t base = (uint32_t)tree_int(column, "base_type_oid");
    add_collation(database, (uint32_t)tree_int(column, "collation_oid"), catalog);
    if (is_built_in(type, base))
        return;
    Row row;
    json_t *entry = tree_object(tree_object(catalog, "types"), oid_key_text(type).text);
    member_flag(entry, "composite", logical_get(database, PG_TYPE, base, &row) && row_char(&row, "typtype") == 'c');
    member_number(entry, "collation_oid", type_collation(database, type));
    add_collation(database, type_collation(database, type), catalog);
}

json_t *table_catalog_plain(Database *database)
{
    json_t *catalog = json_object();
    tree_set_int(catalog, "encoding", database->info.encoding);
    add_default_collation(database, catalog);
    return catalog;
}

bool table_catalog_names_others(const Table *table)
{
    return table->kind == 'm' || encoded_member(table->encoded, "inherits").size > 0;
}

bool table_catalog_is_plain(const Table *table)
{
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (column->collation_oid != 0 || !is_built_in(column->type_oid, column->base_type_oid))
            return false;
    }
    return !table_catalog_names_others(table);
}

/* Of a table that is no partition. One that is inherited by several ways is listed once. */
static json_t *list_ancestors(Database *database, uint32_t table)
{
    json_t *ancestors = json_array();
    Map seen = {0};
    for (size_t next = 0; table != 0; table = (uint32_t)tree_int(json_array_get(ancestors, next++), "oid")) {
        Row link;
        for (RowScan scan = logical_of(database, PG_INHERITS, table); logical_next(&scan, &link);) {
            const uint32_t parent = row_oid(&link, "inhparent");
            if (!map_put(&seen, parent, ancestors))
                json_array_append_new(ancestors, reference_to(database, PG_CLASS, parent));
        }
    }
    map_free(&seen, NULL);
    return ancestors;
}

void table_catalog_add(Database *database, json_t *table)
{
    json_t *catalog = table_catalog_plain(database);
    const json_t *columns = json_object_get(table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++)
        add_column(database, json_array_get(columns, i), catalog);
    const uint32_t oid = (uint32_t)tree_int(table, "oid");
    if (text_equal(tree_text(table, "kind"), "m"))
        tree_set(tree_object(catalog, "views"), oid_key_text(oid).text, view_reads(database, oid));
    if (json_object_get(table, "inherits"))
        tree_set(tree_object(catalog, "ancestors"), oid_key_text(oid).text, list_ancestors(database, oid));
    tree_set(table, "catalog", catalog);
}
