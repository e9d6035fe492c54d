#include "dict/listing.h"

#include "dict/catalog/logical.h"
#include "dict/ddl/versions.h"
#include "dict/internal.h"

static json_t *list_cluster(Database *database)
{
    json_t *databases = json_array();
    Row row;
    for (RowScan scan = logical_all(database, PG_DATABASE); logical_next(&scan, &row);) {
        if (row_bool(&row, "datistemplate"))
            continue;
        json_t *item = json_object();
        tree_set_int(item, "oid", row_id(&row));
        tree_set_text(item, "name", row_name(&row, "datname"));
        json_array_append_new(databases, item);
    }
    return databases;
}

/* Every database follows the shared catalogs, so any one will do. */
bool dictionary_list_cluster(Dictionary *dictionary, json_t **databases, Error *error)
{
    *databases = NULL;
    for (size_t i = 0; !*databases && i < dictionary->database_count; i++) {
        if (dictionary->databases[i]->info.state == DATABASE_READY)
            *databases = list_cluster(dictionary->databases[i]);
    }
    if (store_check(dictionary->store, error))
        return true;
    json_decref(*databases);
    *databases = NULL;
    return false;
}

typedef struct {
    RelationVisit *visit;
    void *context;
    Database *database;
    bool ended;
} Tour;

static void visit_if_present(void *context, const Version *version)
{
    Tour *tour = context;
    json_t *tree = version->definition.tree;
    const DefinitionKind kind = version->definition.kind;
    if (tour->ended || version->until != 0)
        return;
    const char *database = tour->database->info.name;
    if (kind == DEFINITION_TABLE) {
        const Table *table = NULL;
        Error error;
        if (table_from_tree(tree, &table, &error))
            tour->ended = !tour->visit(tour->context, database, table);
        else
            store_fail(tour->database->store, &error);
        table_release(table);
    } else if (kind == DEFINITION_VIEW || kind == DEFINITION_SEQUENCE) {
        const Table names = {.oid = (uint32_t)tree_int(tree, "oid"),
                             .schema = tree_text_or_empty(tree, "schema"),
                             .name = tree_text_or_empty(tree, "name")};
        tour->ended = !tour->visit(tour->context, database, &names);
    }
}

static void visit_database(Tour *tour, Database *database)
{
    tour->database = database;
    if (!tour->ended && !database->removed && database->info.state == DATABASE_READY)
        versions_visit(database, PG_CLASS, visit_if_present, tour);
}

bool dictionary_visit_relations(Dictionary *dictionary, RelationVisit *visit, void *context, Error *error)
{
    Tour tour = {.visit = visit, .context = context};
    for (size_t i = 0; i < dictionary->database_count; i++)
        visit_database(&tour, dictionary->databases[i]);
    return store_check(dictionary->store, error);
}

bool dictionary_read_relations(const char *folder, NameList *databases, RelationVisit *visit, void *context,
                               Error *error)
{
    Store *store = NULL;
    if (!store_open_snapshot(folder, &store, error))
        return false;
    Tour tour = {.visit = visit, .context = context};
    Database *database;
    for (Scan scan = database_scan(); store && (database = database_next(store, &scan)); database_free(database)) {
        if (!database->removed && database->info.state == DATABASE_READY)
            name_list_add(databases, database->info.name);
        visit_database(&tour, database);
    }
    const bool visited = !store || store_check(store, error);
    store_close(store);
    return visited;
}
