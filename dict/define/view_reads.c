#include "dict/define/view_reads.h"

#include "common/base/text.h"
#include "dict/define/members.h"

#include <stdlib.h>

enum {
    C_LANGUAGE = 13,
    SELECT_RULE = '1',
};

typedef struct {
    Database *database;
    Buffer views;  /* OIDs, in the order in which they were found */
    Map seen;      /* views, and columns */
    json_t *reads; /* by OID */
    bool in_full;  /* with columns, functions and descendants */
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

/* NULL for one that is no user's. */
static json_t *add_relation(Search *search, uint32_t relation)
{
    const OidText key = oid_key_text(relation);
    json_t *reference =
        json_object_get(search->reads, key.text) ? NULL : reference_to_table(search->database, relation);
    if (reference)
        tree_set(tree_object(search->reads, key.text), "table", reference);
    return json_object_get(search->reads, key.text);
}

static void add_column(Search *search, json_t *read, uint32_t table, int32_t number)
{
    if (!map_put(&search->seen, map_key_of_pair(table, (uint32_t)number), search))
        json_array_append_new(tree_array(read, "columns"), reference_to_column(search->database, table, number));
}

static void add_view(Search *search, uint32_t view)
{
    if (!map_put(&search->seen, map_key_of_pair(view, 0), search))
        buffer_add_u32(&search->views, view);
}

static bool is_of_extension(const Row *row)
{
    Dependency membership;
    return logical_find_dependency(row, PG_EXTENSION, 'e', &membership);
}

static void follow(Search *search, const Row *rule, Dependency dependency)
{
    Row relation;
    if (!logical_get(search->database, PG_CLASS, dependency.oid, &relation))
        return;
    const char kind = row_char(&relation, "relkind");
    if (kind == 'v' || kind == 'm')
        add_view(search, dependency.oid);
    if (!strchr("rpmvf", kind) || dependency.oid == load_u32(search->views.data) ||
        (kind == 'v' && is_of_extension(&relation)))
        return;
    json_t *read = add_relation(search, dependency.oid);
    if (!read || kind == 'v' || !search->in_full)
        return;
    if (dependency.column > 0)
        add_column(search, read, dependency.oid, dependency.column);
    if (!reads_whole_rows(rule, row_oid(&relation, "reltype")))
        return;
    Row column;
    for (RowScan scan = logical_of(search->database, PG_ATTRIBUTE, dependency.oid); logical_next(&scan, &column);) {
        if (!row_bool(&column, "attisdropped"))
            add_column(search, read, dependency.oid, (int32_t)row_int(&column, "attnum"));
    }
}

/* What a function in SQL or a procedural language reads is not recorded. An immutable one promises to read nothing. */
static void add_function(Search *search, uint32_t oid)
{
    Row function;
    if (oid < FIRST_USER_OID || !logical_get(search->database, PG_PROC, oid, &function) ||
        row_char(&function, "provolatile") == 'i' || row_oid(&function, "prolang") <= C_LANGUAGE ||
        is_of_extension(&function))
        return;
    char *key = string_format("function %s", oid_key_text(oid).text);
    member_tree(tree_object(search->reads, key), "function", reference_to(search->database, PG_PROC, oid));
    free(key);
}

/* Each round goes at least one level down. */
static void add_descendants(Search *search)
{
    for (size_t known = 0; known < json_object_size(search->reads);) {
        known = json_object_size(search->reads);
        Row link;
        for (RowScan scan = logical_all(search->database, PG_INHERITS); logical_next(&scan, &link);) {
            const uint32_t child = row_oid(&link, "inhrelid");
            if (!json_object_get(search->reads, oid_key_text(row_oid(&link, "inhparent")).text) ||
                json_object_get(search->reads, oid_key_text(child).text))
                continue;
            json_t *read = add_relation(search, child);
            if (read)
                member_flag(read, "through_parent", true);
        }
    }
}

static json_t *list_reads(Database *database, uint32_t view, bool in_full)
{
    Search search = {.database = database, .reads = json_object(), .in_full = in_full};
    add_view(&search, view);
    for (size_t at = 0; at < search.views.size; at += sizeof(uint32_t)) {
        Row rule;
        for (RowScan rules = logical_of(database, PG_REWRITE, load_u32(search.views.data + at));
             logical_next(&rules, &rule);) {
            Dependency dependency;
            if (row_char(&rule, "ev_type") != SELECT_RULE)
                continue;
            for (Scan scan = logical_dependencies(&rule, PG_CLASS);
                 logical_next_dependency(database, &scan, 'n', &dependency);)
                follow(&search, &rule, dependency);
            for (Scan scan = logical_dependencies(&rule, PG_PROC);
                 in_full && logical_next_dependency(database, &scan, 'n', &dependency);)
                add_function(&search, dependency.oid);
        }
    }
    if (in_full)
        add_descendants(&search);
    json_t *reads = json_array();
    const char *key;
    json_t *read;
    json_object_foreach(search.reads, key, read) {
        json_array_append(reads, read);
    }
    json_decref(search.reads);
    map_free(&search.seen, NULL);
    buffer_free(&search.views);
    return reads;
}

json_t *view_reads(Database *database, uint32_t view)
{
    return list_reads(database, view, true);
}

void view_reads_note(Database *database, json_t *tree)
{
    if (text_equal(tree_text(tree, "kind"), "m"))
        member_tree(tree, "reads", list_reads(database, (uint32_t)tree_int(tree, "oid"), false));
}

void view_reads_note_changes(Database *database, json_t *changes)
{
    static const char *const SIDES[] = {"before", "after"};
    size_t index;
    json_t *change;
    json_array_foreach(changes, index, change) {
        for (size_t side = 0; side < LENGTH_OF(SIDES); side++) {
            json_t *tree = json_object_get(change, SIDES[side]);
            view_reads_note(database,
                            text_equal(tree_text(change, "kind"), "table") ? tree : json_object_get(tree, "table"));
        }
    }
}
