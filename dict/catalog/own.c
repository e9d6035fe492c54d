#include "dict/catalog/own.h"

#include "common/base/text.h"
#include "common/pg/own_objects.h"
#include "common/pg/repack.h"
#include "dict/catalog/logical.h"

/* Who has a claim to the names. */
typedef struct {
    uint32_t seal_owner;
    bool bootstrap_has_books;
    bool has_trigger;
} Claims;

static void add(Database *database, Catalog catalog, uint32_t oid)
{
    map_put(&database->own.present, map_key_of_pair(catalog, oid), database);
}

static bool is_seal(const Row *function)
{
    Buffer scratch = {0};
    Buffer settings = {0};
    const Datum body = row_payload(function, "prosrc", &scratch);
    const bool is = body.size == strlen(SEAL_BODY) && memcmp(body.bytes, SEAL_BODY, body.size) == 0 &&
                    row_texts(function, "proconfig", &settings) == 1 &&
                    text_equal(buffer_text(&settings), SEAL_SETTING);
    buffer_free(&scratch);
    buffer_free(&settings);
    return is;
}

static bool next_function(RowScan *scan, const char *name, Row *row)
{
    while (logical_next(scan, row)) {
        if (row_oid(row, "pronamespace") == scan->database->own.schema && text_equal(row_name(row, "proname"), name))
            return true;
    }
    return false;
}

static bool next_table(RowScan *scan, Row *row)
{
    while (logical_next(scan, row)) {
        if (row_oid(row, "relnamespace") == scan->database->own.schema && row_char(row, "relkind") == 'r')
            return true;
    }
    return false;
}

static uint32_t schema_owner(Database *database)
{
    Row schema;
    return logical_get(database, PG_NAMESPACE, database->own.schema, &schema) ? row_oid(&schema, "nspowner") : 0;
}

/* 0 if there is no such table. */
static uint32_t table_owner(Database *database, const char *name)
{
    Row row;
    for (RowScan scan = logical_all(database, PG_CLASS); next_table(&scan, &row);) {
        if (text_equal(row_name(&row, "relname"), name))
            return row_oid(&row, "relowner");
    }
    return 0;
}

static Claims find_claims(Database *database)
{
    const bool is_bootstraps = schema_owner(database) == BOOTSTRAP_SUPERUSER;
    Claims claims = {
        .bootstrap_has_books = is_bootstraps && table_owner(database, PROGRESS_TABLE) == BOOTSTRAP_SUPERUSER,
        .has_trigger = is_bootstraps,
    };
    Row row;
    for (RowScan scan = logical_of(database, PG_PROC, logical_name_key(SEAL_NAME));
         next_function(&scan, SEAL_NAME, &row);) {
        if (is_seal(&row)) {
            claims.seal_owner = row_oid(&row, "proowner");
            add(database, PG_PROC, row_id(&row));
        }
    }
    for (RowScan scan = logical_of(database, PG_PROC, logical_name_key(TRIGGER_FUNCTION));
         next_function(&scan, TRIGGER_FUNCTION, &row);)
        claims.has_trigger |= row_oid(&row, "proowner") == BOOTSTRAP_SUPERUSER;
    return claims;
}

static bool is_adopted(const Database *database, uint32_t table)
{
    for (size_t at = 0; at < database->adopted.count; at++) {
        if (database->adopted.tables[at] == table)
            return true;
    }
    return false;
}

static bool is_claimed(const Claims *claims, const Row *table)
{
    const char *name = row_name(table, "relname");
    const uint32_t owner = row_oid(table, "relowner");
    if (text_equal(name, TRIGGER_TABLE))
        return claims->has_trigger && owner == BOOTSTRAP_SUPERUSER;
    return own_is_books_name(name) &&
           (owner == claims->seal_owner || (claims->bootstrap_has_books && owner == BOOTSTRAP_SUPERUSER) ||
            is_adopted(table->database, row_id(table)));
}

static void add_held(Database *database, Catalog catalog, const char *schema, const char *name, const char *owner,
                     const Claims *claims)
{
    Row row;
    for (RowScan scan = logical_all(database, catalog); claims->seal_owner && logical_next(&scan, &row);) {
        if (row_oid(&row, schema) == database->own.schema && row_oid(&row, owner) == claims->seal_owner &&
            text_starts_with(row_name(&row, name), HELD_PREFIX) &&
            (catalog == PG_PROC || row_char(&row, "relkind") == 'v'))
            add(database, catalog, row_id(&row));
    }
}

static void refresh(Database *database)
{
    OwnObjects *own = &database->own;
    if (own->is_current)
        return;
    own->is_current = true;
    map_clear(&own->present);
    if (own->schema == 0)
        return;
    const Claims claims = find_claims(database);
    Row row;
    for (RowScan scan = logical_all(database, PG_CLASS); next_table(&scan, &row);) {
        if (is_claimed(&claims, &row))
            add(database, PG_CLASS, row_id(&row));
    }
    for (RowScan scan = logical_all(database, PG_PROC); claims.has_trigger && logical_next(&scan, &row);) {
        if (row_oid(&row, "pronamespace") == own->schema && row_oid(&row, "proowner") == BOOTSTRAP_SUPERUSER &&
            text_starts_with(row_name(&row, "proname"), TRIGGER_FUNCTION_PREFIX))
            add(database, PG_PROC, row_id(&row));
    }
    add_held(database, PG_CLASS, "relnamespace", "relname", "relowner", &claims);
    add_held(database, PG_PROC, "pronamespace", "proname", "proowner", &claims);
    if (own->present.count > 0)
        add(database, PG_NAMESPACE, own->schema);
}

/* The log that is yet to be mined may hold an apply's writes from before it had a seal. */
static void adopt(Database *database)
{
    Adopted *adopted = &database->adopted;
    const uint32_t owner = schema_owner(database);
    Row row;
    for (RowScan scan = logical_all(database, PG_CLASS); adopted->count < ADOPTED_TABLES && next_table(&scan, &row);) {
        if (row_oid(&row, "relowner") == owner && own_is_books_name(row_name(&row, "relname")))
            adopted->tables[adopted->count++] = row_id(&row);
    }
    if (adopted->count < ADOPTED_TABLES)
        adopted->count = 0;
    adopted->is_due = false;
    database_save(database);
}

static bool is_the_schema(const Row *row)
{
    return row && row->catalog == PG_NAMESPACE && text_equal(row_name(row, "nspname"), OWN_SCHEMA);
}

void own_open(Database *database)
{
    Row row;
    for (RowScan scan = logical_all(database, PG_NAMESPACE); logical_next(&scan, &row);) {
        if (is_the_schema(&row))
            database->own.schema = row_id(&row);
    }
    if (database->adopted.is_due)
        adopt(database);
}

static bool has_own_name(const Row *row)
{
    const uint32_t schema = row ? row->database->own.schema : 0;
    if (schema != 0 && row->catalog == PG_CLASS && row_oid(row, "relnamespace") == schema)
        return own_is_books_name(row_name(row, "relname")) || text_equal(row_name(row, "relname"), TRIGGER_TABLE) ||
               text_starts_with(row_name(row, "relname"), HELD_PREFIX);
    if (schema != 0 && row->catalog == PG_PROC && row_oid(row, "pronamespace") == schema)
        return text_equal(row_name(row, "proname"), SEAL_NAME) ||
               text_starts_with(row_name(row, "proname"), HELD_PREFIX) ||
               text_starts_with(row_name(row, "proname"), TRIGGER_FUNCTION_PREFIX);
    return is_the_schema(row);
}

bool own_follow(const Row *old_row, const Row *new_row)
{
    if (!has_own_name(old_row) && !has_own_name(new_row))
        return false;
    if (old_row && new_row && old_row->catalog == PG_CLASS &&
        !row_differs(old_row, new_row, COLUMNS("relname", "relnamespace", "relowner", "relkind")))
        return false;
    const Row *row = new_row ? new_row : old_row;
    OwnObjects *own = &row->database->own;
    /* What was placer's at the transaction's start, or at a DDL entry since, may be the "before" of a later one. */
    if (!own->has_changed)
        refresh(row->database);
    const MapSlot *slot;
    for (size_t at = 0; own->is_current && (slot = map_next(&own->present, &at));)
        map_put(&own->former, slot->key, slot->value);
    own->has_changed = true;
    own->is_current = false;
    if (row->catalog == PG_NAMESPACE)
        own->schema = is_the_schema(new_row) ? row_id(row) : 0;
    return true;
}

void own_forget_former(Database *database)
{
    map_clear(&database->own.former);
    database->own.has_changed = false;
}

bool own_has(Database *database, Catalog catalog, uint32_t oid)
{
    refresh(database);
    return map_get(&database->own.present, map_key_of_pair(catalog, oid)) != NULL;
}

/* 0 unless the extension is installed. */
static uint32_t repack_schema(Database *database)
{
    Row schema, extension;
    Dependency owner;
    for (RowScan scan = logical_all(database, PG_NAMESPACE); logical_next(&scan, &schema);) {
        if (text_equal(row_name(&schema, "nspname"), REPACK_SCHEMA) &&
            logical_find_dependency(&schema, PG_EXTENSION, 'e', &owner) &&
            logical_get(database, PG_EXTENSION, owner.oid, &extension) &&
            text_equal(row_name(&extension, "extname"), REPACK_EXTENSION))
            return row_id(&schema);
    }
    return 0;
}

bool own_has_relation(const Row *relation)
{
    if (repack_is_working_name(row_name(relation, "relname")) &&
        row_oid(relation, "relnamespace") == repack_schema(relation->database))
        return true;
    Dependency table;
    const bool is_part =
        row_char(relation, "relkind") == 'S' && logical_find_dependency(relation, PG_CLASS, 'i', &table);
    return own_has(relation->database, PG_CLASS, is_part ? table.oid : row_id(relation));
}

/* The DDL trigger's texts name their object in their own way. 0 for a kind that placer has none of. */
static uint64_t key_of(const char *kind, const json_t *definition)
{
    const json_t *host = own_host_of(definition);
    if (host)
        return map_key_of_pair(PG_CLASS, (uint32_t)tree_int(host, "oid"));
    const bool is_text = text_equal(kind, "text");
    const char *catalog = is_text ? tree_text(definition, "catalog") : NULL;
    const uint32_t oid = (uint32_t)tree_int(definition, is_text ? "host" : "oid");
    if (text_equal(kind, "function") || text_equal(catalog, CATALOGS[PG_PROC].name))
        return map_key_of_pair(PG_PROC, oid);
    if (text_equal(kind, "schema") || text_equal(catalog, CATALOGS[PG_NAMESPACE].name))
        return map_key_of_pair(PG_NAMESPACE, oid);
    return text_equal(kind, "table") || text_equal(kind, "view") ? map_key_of_pair(PG_CLASS, oid) : 0;
}

static bool is_own_change(const OwnObjects *own, const json_t *change)
{
    const char *kind = tree_text(change, "kind");
    const json_t *before = json_object_get(change, "before");
    const json_t *after = json_object_get(change, "after");
    const uint64_t old_key = key_of(kind, before);
    return (!json_is_object(before) || map_get(&own->present, old_key) || map_get(&own->former, old_key)) &&
           (!json_is_object(after) || map_get(&own->present, key_of(kind, after)));
}

/* A table that comes out from among them has had changes that were left out. */
static bool is_repacks_change(Database *database, json_t *change)
{
    const char *kind = tree_text(change, "kind");
    const json_t *before = json_object_get(change, "before"), *after = json_object_get(change, "after");
    const bool was = repack_has_working_names(kind, before), is = repack_has_working_names(kind, after);
    if (!(was || is) || !repack_schema(database))
        return false;
    if (text_equal(kind, "table") && json_is_object(before) && json_is_object(after) && was != is)
        tree_set_bool(change, was ? "lacks_rows" : "left", true);
    return (was || !json_is_object(before)) && (is || !json_is_object(after));
}

void own_sift_changes(Database *database, json_t *changes)
{
    refresh(database);
    for (size_t at = json_array_size(changes); at-- > 0;) {
        json_t *change = json_array_get(changes, at);
        if (is_own_change(&database->own, change) || is_repacks_change(database, change))
            json_array_remove(changes, at);
        else if (own_change_has_own_names(change))
            tree_set_bool(change, LOOKALIKE, true);
    }
}
