#include "dict/ddl/versions.h"

#include "common/base/order.h"
#include "dict/catalog/logical.h"
#include "dict/define/table_catalog.h"

#include <stdlib.h>

/* A stored version is its SCN, its kind, the OIDs that it mentions after their size, and its tree. */
enum {
    OID_SIZE = sizeof(uint32_t),
    OBJECT_SIZE = 1 + OID_SIZE,
    SINCE_SIZE = sizeof(Scn),
    UNTIL_OFFSET = KEY_HEAD_SIZE + OBJECT_SIZE,
};

typedef struct {
    Scn since;
    DefinitionKind kind;
    Datum mentions;
    Datum tree;
} StoredVersion;

static Key with_object(Key key, ObjectId object)
{
    key_add(&key, object.catalog, 1);
    key_add(&key, object.oid, OID_SIZE);
    return key;
}

static ObjectId object_at(const Key *key, size_t offset)
{
    return (ObjectId){(Catalog)key_number(key, offset, 1), (uint32_t)key_number(key, offset + 1, OID_SIZE)};
}

static Key present_key(const Database *database, ObjectId object)
{
    return with_object(key_in(database->load, SPACE_DEFINITION), object);
}

static Key mentions_prefix(const Database *database, uint32_t oid)
{
    Key key = key_in(database->load, SPACE_MENTION);
    key_add(&key, oid, OID_SIZE);
    return key;
}

static StoredVersion split(Database *database, Datum value)
{
    if (value.size == 0)
        return (StoredVersion){0};
    Cursor cursor = cursor_over(value.bytes, value.size);
    StoredVersion stored = {.since = cursor_u64(&cursor)};
    stored.kind = cursor_u8(&cursor);
    stored.mentions.size = cursor_u32(&cursor);
    stored.mentions.bytes = cursor_take(&cursor, stored.mentions.size);
    stored.tree = (Datum){cursor.next, cursor.left};
    if (!cursor.overrun && stored.kind < DEFINITION_KIND_COUNT && stored.mentions.size % OID_SIZE == 0)
        return stored;
    store_damaged(database->store, "a definition is malformed");
    return (StoredVersion){0};
}

static Version decode(Database *database, Datum value)
{
    const StoredVersion stored = split(database, value);
    if (stored.kind == DEFINITION_NONE)
        return (Version){0};
    Cursor cursor = cursor_over(stored.tree.bytes, stored.tree.size);
    json_t *tree = tree_decode(&cursor);
    if (tree)
        return (Version){.definition = {stored.kind, tree}, .since = stored.since};
    store_damaged(database->store, "a definition is malformed");
    return (Version){0};
}

Version versions_present(Database *database, ObjectId object)
{
    const Key key = present_key(database, object);
    return decode(database, store_get(database->store, &key));
}

Encoded versions_present_table(Database *database, uint32_t oid)
{
    const Key key = present_key(database, (ObjectId){PG_CLASS, oid});
    const StoredVersion stored = split(database, store_get(database->store, &key));
    Cursor cursor = cursor_over(stored.tree.bytes, stored.tree.size);
    return stored.kind == DEFINITION_TABLE ? encoded_take(&cursor) : (Encoded){0};
}

static void encode(Buffer *out, Scn since, Definition definition, const Map *mentions)
{
    buffer_add_u64(out, since);
    buffer_add_u8(out, (uint8_t)definition.kind);
    buffer_add_u32(out, (uint32_t)(mentions->count * OID_SIZE));
    const size_t start = out->size;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(mentions, &at));)
        buffer_add_u32(out, (uint32_t)slot->key);
    qsort(out->data + start, mentions->count, OID_SIZE, order_u32);
    tree_encode(out, definition.tree);
}

static bool datum_equal(Datum left, Datum right)
{
    return left.size == right.size && (left.size == 0 || memcmp(left.bytes, right.bytes, left.size) == 0);
}

static void index_mentions(Database *database, ObjectId object, Datum mentions, bool present)
{
    for (size_t at = 0; at < mentions.size; at += OID_SIZE) {
        const Key key = with_object(mentions_prefix(database, load_u32(mentions.bytes + at)), object);
        if (present)
            store_put(database->store, &key, NULL, 0);
        else
            store_delete(database->store, &key);
    }
}

/* One that a transaction made and replaced again was never seen by anyone else. */
static void keep_as_past(Database *database, ObjectId object, const Buffer *value, Scn until)
{
    if (value->size < SINCE_SIZE || load_u64(value->data) >= until || store_is_scratch(database->store))
        return;
    Key key = with_object(key_in(database->load, SPACE_HISTORY), object);
    key_add(&key, until, sizeof until);
    store_put(database->store, &key, value->data, value->size);
}

/* An empty value stands for no definition. Returns whether the trees differ. */
static bool replace(Database *database, ObjectId object, const Buffer *old_value, Buffer *new_value, Scn scn)
{
    const StoredVersion old = split(database, (Datum){old_value->data, old_value->size});
    const StoredVersion new = split(database, (Datum){new_value->data, new_value->size});
    const bool differs = !datum_equal(old.tree, new.tree);
    if (!datum_equal(old.mentions, new.mentions)) {
        index_mentions(database, object, old.mentions, false);
        index_mentions(database, object, new.mentions, true);
    } else if (!differs) {
        return false;
    }
    if (differs)
        keep_as_past(database, object, old_value, scn);
    else if (new_value->size > 0)
        memcpy(new_value->data, &old.since, SINCE_SIZE);
    const Key key = present_key(database, object);
    if (new_value->size > 0)
        store_put(database->store, &key, new_value->data, new_value->size);
    else
        store_delete(database->store, &key);
    return differs;
}

bool versions_refresh(Database *database, ObjectId object, Scn scn, Definition *before, Definition *after)
{
    Map mentions = {0};
    database->mentions = &mentions;
    *after = define_object(database, object);
    database->mentions = NULL;
    map_remove(&mentions, object.oid);

    Buffer old_value = {0};
    Buffer new_value = {0};
    const Key key = present_key(database, object);
    const Datum stored = store_get(database->store, &key);
    buffer_add(&old_value, stored.bytes, stored.size);
    if (after->tree)
        encode(&new_value, scn, *after, &mentions);
    const bool differs = replace(database, object, &old_value, &new_value, scn);
    if (differs)
        *before = decode(database, (Datum){old_value.data, old_value.size}).definition;
    else
        json_decref(after->tree);
    buffer_free(&old_value);
    buffer_free(&new_value);
    map_free(&mentions, NULL);
    return differs;
}

void versions_define_all(Database *database, Scn scn)
{
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        Row row;
        for (RowScan scan = logical_all(database, catalog); define_covers(catalog) && logical_next(&scan, &row);) {
            const ObjectId object = {catalog, row_id(&row)};
            Definition before;
            Definition after;
            if (define_is_users(object) && versions_refresh(database, object, scn, &before, &after)) {
                json_decref(before.tree);
                json_decref(after.tree);
            }
        }
    }
}

void versions_end_all(Database *database, Scn scn)
{
    Buffer value = {0};
    for (Scan scan = scan_over(key_in(database->load, SPACE_DEFINITION)); store_next(database->store, &scan);) {
        buffer_clear(&value);
        buffer_add(&value, scan.value.bytes, scan.value.size);
        keep_as_past(database, object_at(&scan.key, KEY_HEAD_SIZE), &value, scn);
        store_delete(database->store, &scan.key);
    }
    buffer_free(&value);
}

uint64_t versions_prune(Database *database, Scn scn)
{
    uint64_t count = 0;
    for (Scan scan = scan_over(key_in(database->load, SPACE_HISTORY)); store_next(database->store, &scan);) {
        if (key_number(&scan.key, UNTIL_OFFSET, sizeof scn) <= scn) {
            store_delete(database->store, &scan.key);
            count++;
        }
    }
    return count;
}

Scan versions_mentions_of(const Database *database, uint32_t oid)
{
    return scan_over(mentions_prefix(database, oid));
}

bool versions_next_mention(Database *database, Scan *scan, ObjectId *object)
{
    if (!store_next(database->store, scan))
        return false;
    *object = object_at(&scan->key, scan->prefix.size);
    return object->catalog < CATALOG_COUNT || store_damaged(database->store, "its list of mentions is malformed");
}

static void visit_space(Database *database, Space space, Catalog catalog, VersionVisitor *visit, void *context)
{
    Key prefix = key_in(database->load, space);
    key_add(&prefix, catalog, 1);
    for (Scan scan = scan_over(prefix); store_next(database->store, &scan);) {
        Version version = decode(database, scan.value);
        version.until = space == SPACE_HISTORY ? key_number(&scan.key, UNTIL_OFFSET, sizeof version.until) : 0;
        if (version.definition.tree)
            visit(context, &version);
        json_decref(version.definition.tree);
    }
}

void versions_visit(Database *database, Catalog catalog, VersionVisitor *visit, void *context)
{
    visit_space(database, SPACE_HISTORY, catalog, visit, context);
    visit_space(database, SPACE_DEFINITION, catalog, visit, context);
}

void versions_complete_table(Database *database, json_t *table)
{
    table_catalog_add(database, table);
    const json_t *columns = json_object_get(table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        json_t *column = json_array_get(columns, i);
        const ObjectId object = {PG_TYPE, (uint32_t)tree_int(column, "base_type_oid")};
        json_t *type = define_is_users(object) ? versions_present(database, object).definition.tree : NULL;
        if (json_object_get(type, "labels"))
            json_object_set(column, "labels", json_object_get(type, "labels"));
        json_decref(type);
    }
}
