#include "dict/catalog/missing.h"

static Key missing_key(const Row *attribute)
{
    Key key = key_in(attribute->database->load, SPACE_MISSING);
    key_add(&key, row_id(attribute), sizeof(uint32_t));
    key_add(&key, (uint16_t)row_int(attribute, "attnum"), sizeof(uint16_t));
    return key;
}

/* Of all rewrites, only those that send no rows count the pages of the table's new file. */
static void follow_file(const Row *old_row, const Row *new_row)
{
    if (row_char(new_row, "relkind") == 'r' && row_oid(new_row, "relrewrite") == 0 &&
        row_differs(old_row, new_row, COLUMNS("relfilenode")))
        new_row->database->copied_table = row_int(new_row, "relpages") > 0 ? row_id(new_row) : 0;
}

static void follow_attribute(const Row *old_row, const Row *new_row)
{
    Store *store = old_row->database->store;
    const Key key = missing_key(old_row);
    if (!new_row || row_differs(old_row, new_row, COLUMNS("atttypid", "atttypmod"))) {
        if (store_get(store, &key).bytes)
            store_delete(store, &key);
    } else if (row_bool(old_row, "atthasmissing") && !row_bool(new_row, "atthasmissing") &&
               old_row->database->copied_table == row_id(old_row)) {
        store_put(store, &key, old_row->tuple.bytes, old_row->tuple.size);
    }
}

void missing_follow(const Row *old_row, const Row *new_row)
{
    if (old_row->catalog == PG_ATTRIBUTE)
        follow_attribute(old_row, new_row);
    else if (old_row->catalog == PG_CLASS && new_row)
        follow_file(old_row, new_row);
}

bool missing_find(const Row *attribute, Row *holder)
{
    const Key key = missing_key(attribute);
    const Datum tuple =
        row_bool(attribute, "atthasmissing") ? attribute->tuple : store_get(attribute->database->store, &key);
    return tuple.bytes && row_read(attribute->database, PG_ATTRIBUTE, tuple, holder);
}
