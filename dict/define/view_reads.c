#include "dict/define/view_reads.h"

#include "dict/define/members.h"

#include <stdlib.h>

typedef struct {
    Database *database;
    Buffer views;   /* OIDs, in the order in which they were found */
    Map seen;       /* views, and columns */
    json_t *tables; /* by OID */
} Search;

/* pg_depend does not list the columns of a whole row, as in to_json(customer). A long query is stored out of line,
 * where it cannot be read, so it may have one. */
static bool reads_whole_rows(const Row *rule, uint32_t row_type)
{
    Buffer scratch = {0};
    const Datum query = row_payload(rule, "ev_action", &scratch);
    char *variable = string_format(":varattno 0 :vartype %u ", row_type);
    const bool found = query.size == 0 || memmem(query.bytes, query.size, variable, strlen(variable));
    free(variable);
    buffer_free(&scratch);
    return found;
}

static void add_column(Search *search, uint32_t table, int32_t number)
{
    if (map_put(&search->seen, map_key_of_pair(table, (uint32_t)number), search))
        return;
    const OidText key = oid_key_text(table);
    if (!json_object_get(search->tables, key.text))
        member_tree(tree_object(search->tables, key.text), "table", reference_to_table(search->database, table));
    json_t *read = json_object_get(search->tables, key.text);
    json_array_append_new(tree_array(read, "columns"), reference_to_column(search->database, table, number));
}

static void add_view(Search *search, uint32_t view)
{
    if (!map_put(&search->seen, map_key_of_pair(view, 0), search))
        buffer_add_u32(&search->views, view);
}

static void follow(Search *search, const Row *rule, Dependency dependency)
{
    Row relation;
    if (!logical_get(search->database, PG_CLASS, dependency.oid, &relation))
        return;
    const char kind = row_char(&relation, "relkind");
    if (kind == 'v' || kind == 'm')
        add_view(search, dependency.oid);
    if (kind == 'v' || dependency.oid == load_u32(search->views.data))
        return;
    if (dependency.column > 0)
        add_column(search, dependency.oid, dependency.column);
    if (!reads_whole_rows(rule, row_oid(&relation, "reltype")))
        return;
    Row column;
    for (RowScan scan = logical_of(search->database, PG_ATTRIBUTE, dependency.oid); logical_next(&scan, &column);) {
        if (!row_bool(&column, "attisdropped"))
            add_column(search, dependency.oid, (int32_t)row_int(&column, "attnum"));
    }
}

json_t *view_reads(Database *database, uint32_t view)
{
    Search search = {.database = database, .tables = json_object()};
    add_view(&search, view);
    for (size_t at = 0; at < search.views.size; at += sizeof(uint32_t)) {
        Row rule;
        for (RowScan rules = logical_of(database, PG_REWRITE, load_u32(search.views.data + at));
             logical_next(&rules, &rule);) {
            Dependency dependency;
            for (Scan scan = logical_dependencies(&rule, PG_CLASS);
                 logical_next_dependency(database, &scan, 'n', &dependency);)
                follow(&search, &rule, dependency);
        }
    }
    json_t *reads = json_array();
    const char *key;
    json_t *read;
    json_object_foreach(search.tables, key, read) {
        json_array_append(reads, read);
    }
    json_decref(search.tables);
    map_free(&search.seen, NULL);
    buffer_free(&search.views);
    return reads;
}
