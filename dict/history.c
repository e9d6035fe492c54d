#include "dict/history.h"
#include "dict/catalog/logical.h"

#include "dict/ddl/versions.h"

#include <stdlib.h>

static const char *const PART_LISTS[DEFINITION_KIND_COUNT] = {
    [DEFINITION_CONSTRAINT] = "constraints", [DEFINITION_INDEX] = "indexes",
    [DEFINITION_TRIGGER] = "triggers",       [DEFINITION_RULE] = "rules",
    [DEFINITION_POLICY] = "policies",
};

typedef struct {
    const HistoryQuery *query;
    const char *database;
    Map matches; /* by OID: the table's entry, or with all_versions just a mark */
    json_t **entries;
    size_t count;
    size_t capacity;
    Scn first_scn; /* of the databases that match */
    bool covered;  /* one of them was known at that SCN */
} Search;

static bool was_current(const Version *version, Scn at)
{
    return at == 0 ? version->until == 0 : version->since <= at && (version->until == 0 || at < version->until);
}

static bool matches(const Search *search, const Version *version)
{
    const json_t *tree = version->definition.tree;
    return version->definition.kind == DEFINITION_TABLE &&
           pattern_matches_name(search->query->pattern, search->database, tree_text_or_empty(tree, "schema"),
                                tree_text_or_empty(tree, "name"));
}

static uint64_t oid_of(const json_t *tree)
{
    return (uint64_t)tree_int(tree, "oid");
}

static json_t *add_entry(Search *search, const Version *version)
{
    json_t *entry = json_object();
    tree_set_text(entry, "database", search->database);
    tree_set_scn(entry, "since", version->since);
    tree_set_scn(entry, "until", version->until);
    tree_set(entry, "table", json_incref(version->definition.tree));
    search->entries = memory_grow(search->entries, &search->capacity, search->count + 1, sizeof(json_t *));
    search->entries[search->count++] = entry;
    return entry;
}

static void find_table(void *context, const Version *version)
{
    Search *search = context;
    if (!matches(search, version))
        return;
    if (search->query->all_versions)
        map_put(&search->matches, oid_of(version->definition.tree), search);
    else if (was_current(version, search->query->at))
        map_put(&search->matches, oid_of(version->definition.tree), add_entry(search, version));
}

static void add_version(void *context, const Version *version)
{
    Search *search = context;
    if (version->definition.kind == DEFINITION_TABLE && map_get(&search->matches, oid_of(version->definition.tree)))
        add_entry(search, version);
}

static void add_part(void *context, const Version *version)
{
    Search *search = context;
    const char *list = PART_LISTS[version->definition.kind];
    json_t *entry = map_get(&search->matches, oid_of(json_object_get(version->definition.tree, "table")));
    if (list && entry && was_current(version, search->query->at))
        json_array_append(tree_array(entry, list), version->definition.tree);
}

static void search_database(Search *search, Database *database)
{
    static const Catalog PART_CATALOGS[] = {PG_CONSTRAINT, PG_CLASS, PG_TRIGGER, PG_REWRITE, PG_POLICY};
    const HistoryQuery *query = search->query;
    if (database->first_scn == 0 || !pattern_matches_database(query->pattern, database->info.name))
        return;
    if (search->first_scn == 0 || database->first_scn < search->first_scn)
        search->first_scn = database->first_scn;
    if (query->at != 0 && query->at < database->first_scn)
        return;
    search->covered = true;
    search->database = database->info.name;
    versions_visit(database, PG_CLASS, find_table, search);
    if (query->all_versions)
        versions_visit(database, PG_CLASS, add_version, search);
    for (size_t i = 0; query->with_parts && !query->all_versions && i < LENGTH_OF(PART_CATALOGS); i++)
        versions_visit(database, PART_CATALOGS[i], add_part, search);
    map_free(&search->matches, NULL);
}

static int compare_member(const json_t *left, const json_t *right, const char *key)
{
    return strcmp(tree_text_or_empty(left, key), tree_text_or_empty(right, key));
}

static int compare_ages(const void *left_entry, const void *right_entry)
{
    const Scn left = tree_scn(*(json_t *const *)left_entry, "since");
    const Scn right = tree_scn(*(json_t *const *)right_entry, "since");
    return (left > right) - (left < right);
}

static int compare_names(const void *left_entry, const void *right_entry)
{
    const json_t *left = *(json_t *const *)left_entry;
    const json_t *right = *(json_t *const *)right_entry;
    int order = compare_member(left, right, "database");
    if (order == 0)
        order = compare_member(json_object_get(left, "table"), json_object_get(right, "table"), "schema");
    return order != 0 ? order : compare_member(json_object_get(left, "table"), json_object_get(right, "table"), "name");
}

static bool check_covered(const Search *search, Error *error)
{
    if (search->first_scn == 0)
        return error_set(error, ERROR_FAILED,
                         "Run \"placer-ship build\" for it and ship the log; \"placer run\" then loads it.",
                         "the dictionary has no database for \"%s\"", search->query->pattern->text);
    return search->covered ||
           error_set(error, ERROR_FAILED, "\"placer mine --backup\" can read changes from before then.",
                     "the dictionary begins at %s, after %s", scn_text(search->first_scn).text,
                     scn_text(search->query->at).text);
}

bool history_find_tables(const char *folder, const HistoryQuery *query, json_t **tables, Error *error)
{
    Store *store = NULL;
    *tables = NULL;
    if (!store_open_snapshot(folder, &store, error))
        return false;
    Search search = {.query = query};
    Database *database;
    for (Scan scan = database_scan(); store && (database = database_next(store, &scan)); database_free(database))
        search_database(&search, database);
    const bool found = (!store || store_check(store, error)) && check_covered(&search, error);
    store_close(store);

    if (search.count > 0)
        qsort(search.entries, search.count, sizeof(json_t *), query->all_versions ? compare_ages : compare_names);
    *tables = found ? json_array() : NULL;
    for (size_t i = 0; i < search.count; i++)
        json_array_append_new(*tables, search.entries[i]);
    free(search.entries);
    return found;
}

typedef struct {
    TableVisit *visit;
    void *context;
    Database *database;
    Error *error;
    bool failed;
} Tour;

static void visit_if_present(void *context, const Version *version)
{
    Tour *tour = context;
    if (tour->failed || version->definition.kind != DEFINITION_TABLE || !was_current(version, 0))
        return;
    versions_complete_table(tour->database, version->definition.tree);
    tour->failed = !tour->visit(tour->context, tour->database->info.name, version->definition.tree, tour->error);
}

/* Enough to read its catalog rows and their names, though no values. */
static bool open_catalog(Database *database)
{
    const RendererSettings settings = {.major_version = (int)database->info.major_version,
                                       .encoding = (int)database->info.encoding};
    Error error;
    logical_read_layouts(database);
    if (renderer_open(&settings, &database->renderer, &error))
        return true;
    store_fail(database->store, &error);
    return false;
}

bool history_visit_tables(const char *folder, TableVisit *visit, void *context, Error *error)
{
    Store *store = NULL;
    if (!store_open_snapshot(folder, &store, error))
        return false;
    Tour tour = {.visit = visit, .context = context, .error = error};
    Database *database;
    for (Scan scan = database_scan(); store && (database = database_next(store, &scan)); database_free(database)) {
        if (database->removed || database->info.state != DATABASE_READY)
            continue;
        tour.database = database;
        if (open_catalog(database))
            versions_visit(database, PG_CLASS, visit_if_present, &tour);
    }
    const bool visited = !tour.failed && (!store || store_check(store, error));
    store_close(store);
    return visited;
}
