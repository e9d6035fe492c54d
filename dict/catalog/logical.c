#include "dict/catalog/logical.h"

#include "common/base/crc32c.h"
#include "dict/catalog/bootstrap.h"

enum {
    OID_SIZE = sizeof(uint32_t),
    COLUMN_SIZE = sizeof(int16_t),
    ROLE_PUBLIC_COLUMNS = 2,
    DEPEND_OBJID_OFFSET = 4,
    /* In a dependency's key, after the object that it is filed under. */
    OTHER_OFFSET = KEY_HEAD_SIZE + 2 * OID_SIZE,
    COLUMN_OFFSET = OTHER_OFFSET + 2 * OID_SIZE,
    TYPE_OFFSET = COLUMN_OFFSET + COLUMN_SIZE,
};

/* The column by which logical_of() finds rows, where that is not the first. */
static const char *const INDEXED_COLUMNS[CATALOG_COUNT] = {
    [PG_CLASS] = "relfilenode", [PG_ENUM] = "enumtypid",  [PG_RANGE] = "rngmultitypid",
    [PG_INDEX] = "indrelid",    [PG_ATTRDEF] = "adrelid", [PG_CONSTRAINT] = "conrelid",
    [PG_REWRITE] = "ev_class",  [PG_PROC] = "proname",    [PG_OPERATOR] = "oprname",
};

static Key catalog_key(const Database *database, Space space, Catalog catalog)
{
    Key key = key_in(database->load, space);
    key_add(&key, catalog, 1);
    return key;
}

static Key oid_key(const Database *database, Space space, Catalog catalog, uint32_t oid)
{
    Key key = catalog_key(database, space, catalog);
    key_add(&key, oid, OID_SIZE);
    return key;
}

static Key attribute_key(const Database *database, uint32_t relation, int32_t number)
{
    Key key = oid_key(database, SPACE_ROW, PG_ATTRIBUTE, relation);
    key_add(&key, (uint16_t)number, COLUMN_SIZE);
    return key;
}

static void read_layout(Database *database, Catalog catalog)
{
    Layout *layout = &database->layouts[catalog];
    const size_t most = catalog == PG_AUTHID ? ROLE_PUBLIC_COLUMNS : CATALOG_MAX_COLUMNS;
    AttributeHead head;
    for (Scan scan = scan_over(oid_key(database, SPACE_ROW, PG_ATTRIBUTE, CATALOGS[catalog].oid));
         layout->count < most && store_next(database->store, &scan);) {
        if (!attribute_head_read(database->info.major_version, scan.value, &head) ||
            (size_t)head.number != layout->count + 1) {
            store_damaged(database->store, "pg_attribute lacks a column of %s", CATALOGS[catalog].name);
            return;
        }
        layout->attributes[layout->count++] = (Attribute){
            .name = arena_copy(&database->column_names, head.name, NAME_BYTES),
            .length = head.length,
            .align = head.align,
        };
    }
    if (layout->count == 0)
        store_damaged(database->store, "pg_attribute does not describe %s", CATALOGS[catalog].name);
}

void logical_read_layouts(Database *database)
{
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++)
        read_layout(database, catalog);
}

bool logical_keeps(const Database *database, Catalog catalog, Datum tuple)
{
    AttributeHead head;
    if (catalog == PG_ATTRIBUTE)
        return !attribute_head_read(database->info.major_version, tuple, &head) || head.number > 0;
    Tuple parsed;
    Error ignored;
    if (catalog != PG_DEPEND || !tuple_from_record(tuple.bytes, tuple.size, &parsed, &ignored) ||
        parsed.size < DEPEND_OBJID_OFFSET + OID_SIZE)
        return true;
    return load_u32(parsed.data + DEPEND_OBJID_OFFSET) >= FIRST_USER_OID;
}

static Key dependencies_key(const Database *database, uint32_t catalog_oid, uint32_t oid)
{
    Key key = key_in(database->load, SPACE_DEPENDENCY);
    key_add(&key, catalog_oid, OID_SIZE);
    key_add(&key, oid, OID_SIZE);
    return key;
}

/* pg_depend has no unique key, so equal rows are counted. */
static void count_dependency(Database *database, Datum tuple, int step)
{
    Row row;
    if (!row_read(database, PG_DEPEND, tuple, &row))
        return;
    Key key = dependencies_key(database, row_oid(&row, "classid"), row_oid(&row, "objid"));
    key_add(&key, row_oid(&row, "refclassid"), OID_SIZE);
    key_add(&key, row_oid(&row, "refobjid"), OID_SIZE);
    key_add(&key, (uint16_t)row_int(&row, "refobjsubid"), COLUMN_SIZE);
    key_add(&key, (uint8_t)row_char(&row, "deptype"), 1);
    const Datum stored = store_get(database->store, &key);
    const int64_t count = (int64_t)(stored.size == sizeof(uint32_t) ? load_u32(stored.bytes) : 0) + step;
    if (count < 0)
        store_damaged(database->store, "a row that the log deletes from pg_depend is not there");
    else if (count == 0)
        store_delete(database->store, &key);
    else
        store_put(database->store, &key, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

uint32_t logical_name_key(const char *name)
{
    return crc32c(0, name, strlen(name)) | 1;
}

static uint32_t indexed_value(const Row *row)
{
    const char *column = INDEXED_COLUMNS[row->catalog];
    if (!column)
        return 0;
    return row_datum(row, column).size == NAME_BYTES ? logical_name_key(row_name(row, column)) : row_oid(row, column);
}

typedef struct {
    Key row;
    Key index; /* empty if there is none */
} RowKeys;

static bool find_keys(Database *database, Catalog catalog, Datum tuple, RowKeys *keys)
{
    keys->index.size = 0;
    if (catalog == PG_ATTRIBUTE) {
        AttributeHead head;
        if (!attribute_head_read(database->info.major_version, tuple, &head))
            return store_damaged(database->store, "a row of pg_attribute is malformed");
        keys->row = attribute_key(database, head.relation, head.number);
        return true;
    }
    Row row;
    if (!row_read(database, catalog, tuple, &row))
        return false;
    keys->row = oid_key(database, SPACE_ROW, catalog, row_id(&row));
    if (catalog == PG_INHERITS) {
        key_add(&keys->row, row_oid(&row, "inhseqno"), OID_SIZE);
        key_add(&keys->row, row_oid(&row, "inhparent"), OID_SIZE);
    }
    const uint32_t owner = indexed_value(&row);
    if (owner != 0) {
        keys->index = oid_key(database, SPACE_INDEX, catalog, owner);
        key_add(&keys->index, row_id(&row), OID_SIZE);
    }
    return true;
}

static void refuse_key(Database *database, Catalog catalog, const Key *key, const char *problem)
{
    store_damaged(database->store, "in database \"%s\", the row of %s for OID %u %s", database->info.name,
                  CATALOGS[catalog].name, (uint32_t)key_number(key, KEY_HEAD_SIZE + 1, OID_SIZE), problem);
}

void logical_add(Database *database, Catalog catalog, Datum tuple)
{
    if (!logical_keeps(database, catalog, tuple))
        return;
    RowKeys keys;
    if (catalog == PG_DEPEND) {
        count_dependency(database, tuple, 1);
    } else if (find_keys(database, catalog, tuple, &keys)) {
        if (store_get(database->store, &keys.row).bytes)
            refuse_key(database, catalog, &keys.row, "appears twice");
        store_put(database->store, &keys.row, tuple.bytes, tuple.size);
        if (keys.index.size > 0)
            store_put(database->store, &keys.index, NULL, 0);
    }
}

static void remove_row(Database *database, Catalog catalog, RowKeys *keys)
{
    const Datum stored = store_get(database->store, &keys->row);
    if (!stored.bytes) {
        refuse_key(database, catalog, &keys->row, "is missing");
        return;
    }
    /* The index follows the stored row. While pg_class rewrites itself, that can be newer than the log's old one. */
    if (INDEXED_COLUMNS[catalog] && find_keys(database, catalog, stored, keys) && keys->index.size > 0)
        store_delete(database->store, &keys->index);
    store_delete(database->store, &keys->row);
}

void logical_remove(Database *database, Catalog catalog, Datum tuple)
{
    if (!logical_keeps(database, catalog, tuple))
        return;
    RowKeys keys;
    if (catalog == PG_DEPEND)
        count_dependency(database, tuple, -1);
    else if (find_keys(database, catalog, tuple, &keys))
        remove_row(database, catalog, &keys);
}

static bool get_by_key(Database *database, Catalog catalog, Key key, Row *row)
{
    const Datum tuple = store_get(database->store, &key);
    return tuple.bytes && row_read(database, catalog, tuple, row);
}

bool logical_get(Database *database, Catalog catalog, uint32_t oid, Row *row)
{
    return get_by_key(database, catalog, oid_key(database, SPACE_ROW, catalog, oid), row);
}

bool logical_get_attribute(Database *database, uint32_t relation, int32_t number, Row *row)
{
    return get_by_key(database, PG_ATTRIBUTE, attribute_key(database, relation, number), row);
}

RowScan logical_all(Database *database, Catalog catalog)
{
    return (RowScan){database, catalog, false, scan_over(catalog_key(database, SPACE_ROW, catalog))};
}

RowScan logical_of(Database *database, Catalog catalog, uint32_t owner)
{
    const bool indirect = INDEXED_COLUMNS[catalog] != NULL;
    const Key prefix = oid_key(database, indirect ? SPACE_INDEX : SPACE_ROW, catalog, owner);
    return (RowScan){database, catalog, indirect, scan_over(prefix)};
}

bool logical_next(RowScan *scan, Row *row)
{
    if (!store_next(scan->database->store, &scan->scan))
        return false;
    if (!scan->indirect)
        return row_read(scan->database, scan->catalog, scan->scan.value, row);
    const uint32_t oid = (uint32_t)key_number(&scan->scan.key, scan->scan.prefix.size, OID_SIZE);
    return logical_get(scan->database, scan->catalog, oid, row) ||
           store_damaged(scan->database->store, "the index of %s names a missing row", CATALOGS[scan->catalog].name);
}

Scan logical_dependencies(const Row *object, Catalog catalog)
{
    Key prefix = dependencies_key(object->database, CATALOGS[object->catalog].oid, row_id(object));
    key_add(&prefix, CATALOGS[catalog].oid, OID_SIZE);
    return scan_over(prefix);
}

bool logical_next_dependency(Database *database, Scan *scan, char type, Dependency *dependency)
{
    while (store_next(database->store, scan)) {
        if ((char)key_number(&scan->key, TYPE_OFFSET, 1) != type)
            continue;
        dependency->oid = (uint32_t)key_number(&scan->key, OTHER_OFFSET + OID_SIZE, OID_SIZE);
        dependency->column = (int16_t)key_number(&scan->key, COLUMN_OFFSET, COLUMN_SIZE);
        return true;
    }
    return false;
}

bool logical_find_dependency(const Row *object, Catalog catalog, char type, Dependency *dependency)
{
    Scan scan = logical_dependencies(object, catalog);
    return logical_next_dependency(object->database, &scan, type, dependency);
}
