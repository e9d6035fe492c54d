#include "dict/catalog/missing.h"

static Key missing_key(const Row *attribute)
{
    Key key = key_in(attribute->database->load, SPACE_MISSING);
    key_add(&key, row_id(attribute), sizeof(uint32_t));
    key_add(&key, (uint16_t)row_int(attribute, "attnum"), sizeof(uint16_t));
    return key;
}

void missing_follow(const Row *old_row, const Row *new_row)
{
    Store *store = old_row->database->store;
    const Key key = missing_key(old_row);
    if (!new_row || row_differs(old_row, new_row, COLUMNS("atttypid", "atttypmod"))) {
        if (store_get(store, &key).bytes)
            store_delete(store, &key);
    } else if (row_bool(old_row, "atthasmissing") && !row_bool(new_row, "atthasmissing")) {
        store_put(store, &key, old_row->tuple.bytes, old_row->tuple.size);
    }
}

bool missing_find(const Row *attribute, Row *holder)
{
    const Key key = missing_key(attribute);
    const Datum tuple =
        row_bool(attribute, "atthasmissing") ? attribute->tuple : store_get(attribute->database->store, &key);
    return tuple.bytes && row_read(attribute->database, PG_ATTRIBUTE, tuple, holder);
}
