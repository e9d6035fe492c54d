#include "dict/cache/row_table.h"

#include "dict/ddl/versions.h"
#include "dict/define/table_catalog.h"

/* With no DDL pending the stored definition is current, and taking it is several times quicker than making it. */
static const Table *stored_table(Database *database, uint32_t oid)
{
    const Encoded definition = versions_present_table(database, oid);
    if (definition.size == 0)
        return NULL;
    Buffer bytes = {0};
    json_t *catalog = table_catalog_plain(database);
    encoded_extend(&bytes, definition, "catalog", catalog);
    json_decref(catalog);
    const Table *table = NULL;
    Error error;
    if (!table_from_encoded((Encoded){bytes.data, bytes.size}, &table, &error))
        store_fail(database->store, &error);
    buffer_free(&bytes);
    if (!table || table_catalog_is_plain(table))
        return table;
    table_release(table);
    return NULL;
}

static const Table *fresh_table(Database *database, uint32_t oid)
{
    const Definition definition = define_object(database, (ObjectId){PG_CLASS, oid});
    const Table *table = NULL;
    Error error;
    if (definition.kind == DEFINITION_TABLE) {
        versions_complete_table(database, definition.tree);
        if (!table_from_tree(definition.tree, &table, &error))
            store_fail(database->store, &error);
    }
    json_decref(definition.tree);
    return table;
}

const Table *row_table(Database *database, uint32_t oid, bool ddl_pending)
{
    const Table *table = ddl_pending ? NULL : stored_table(database, oid);
    return table ? table : fresh_table(database, oid);
}
