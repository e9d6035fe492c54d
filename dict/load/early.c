#include "dict/load/early.h"

typedef struct {
    Catalog catalog;
    uint32_t inserter;
    uint32_t deleter;
    Datum tuple;
} EarlyRow;

uint32_t xid_set_at(const XidSet *set, size_t index)
{
    return index < set->subxid_count ? load_u32((const uint8_t *)set->subxids + index * sizeof(uint32_t)) : set->top;
}

static Scan early_scan(const Database *database)
{
    return scan_over(key_in(database->load, SPACE_EARLY));
}

static bool early_next(Database *database, Scan *scan, EarlyRow *row)
{
    if (!store_next(database->store, scan))
        return false;
    Cursor cursor = cursor_over(scan->value.bytes, scan->value.size);
    row->catalog = cursor_u8(&cursor);
    row->inserter = cursor_u32(&cursor);
    row->deleter = cursor_u32(&cursor);
    row->tuple = (Datum){cursor.next, cursor.left};
    return (!cursor.overrun && row->catalog < CATALOG_COUNT) ||
           store_damaged(database->store, "its early list is malformed");
}

/* The maps here are sets: any pointer will do as a value. */
static void await(Database *database, uint32_t inserter, uint32_t deleter)
{
    if (inserter != 0)
        map_put(&database->early_xids, inserter, database);
    if (deleter != 0)
        map_put(&database->early_xids, deleter, database);
}

void early_read(Database *database)
{
    EarlyRow row;
    for (Scan scan = early_scan(database); early_next(database, &scan, &row);)
        await(database, row.inserter, row.deleter);
}

void early_add(Database *database, uint64_t number, Catalog catalog, Verdict verdict, Datum tuple)
{
    Buffer value = {0};
    buffer_add_u8(&value, (uint8_t)catalog);
    buffer_add_u32(&value, verdict.inserter);
    buffer_add_u32(&value, verdict.deleter);
    buffer_add(&value, tuple.bytes, tuple.size);
    Key key = key_in(database->load, SPACE_EARLY);
    key_add(&key, number, sizeof number);
    store_put(database->store, &key, value.data, value.size);
    buffer_free(&value);
    await(database, verdict.inserter, verdict.deleter);
}

static void apply_committed(Database *database, const Map *committed, bool inserts, EarlyChange *apply, void *context)
{
    Buffer copy = {0};
    EarlyRow row;
    for (Scan scan = early_scan(database); early_next(database, &scan, &row);) {
        const bool deleted = map_get(committed, row.deleter) != NULL;
        if (inserts ? !map_get(committed, row.inserter) : row.inserter != 0 || !deleted)
            continue;
        buffer_clear(&copy);
        buffer_add(&copy, row.tuple.bytes, row.tuple.size);
        const Datum tuple = {copy.data, copy.size};
        store_delete(database->store, &scan.key);
        if (!inserts)
            apply(context, database, row.catalog, tuple, (Datum){0});
        else if (!deleted)
            apply(context, database, row.catalog, (Datum){0}, tuple);
    }
    buffer_free(&copy);
}

void early_commit(Database *database, const XidSet *xids, EarlyChange *apply, void *context)
{
    Map committed = {0};
    for (size_t i = 0; i <= xids->subxid_count; i++) {
        if (map_remove(&database->early_xids, xid_set_at(xids, i)))
            map_put(&committed, xid_set_at(xids, i), database);
    }
    if (committed.count > 0) {
        apply_committed(database, &committed, false, apply, context);
        apply_committed(database, &committed, true, apply, context);
    }
    map_free(&committed, NULL);
}

void early_expire(Database *database, uint32_t oldest_running_xid)
{
    if (database->early_xids.count == 0)
        return;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&database->early_xids, &at));) {
        if ((int32_t)((uint32_t)slot->key - oldest_running_xid) >= 0)
            return;
    }
    store_delete_all(database->store, key_in(database->load, SPACE_EARLY));
    map_clear(&database->early_xids);
}
