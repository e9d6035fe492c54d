/* Keeps damage from passing for data: every page is checked on opening, and the writer, which stays open for months,
 * recounts a run of keys before it relies on it. */
#include "common/base/clock.h"
#include "common/base/crc32c.h"
#include "common/base/remedies.h"
#include "dict/store/environment.h"
#include "dict/store/pages.h"

#include <errno.h>

enum {
    LARGEST_VALUE = 1 << 30,
    /* A page that was read this recently is still in the cache, and does not come from the disk again. */
    RECOUNT_INTERVAL_MS = 1000,
};

uint32_t entry_checksum(const Key *key, Datum value)
{
    return crc32c(crc32c(0, key->bytes, key->size), value.bytes, value.size);
}

static bool entry_is_sound(const Key *key, Datum stored)
{
    const Datum value = {stored.bytes, stored.size - sizeof(uint32_t)};
    return value.size <= LARGEST_VALUE && stored_checksum(value) == entry_checksum(key, value);
}

static bool refuse(Store *store, Error *fault)
{
    if (fault->kind == ERROR_CORRUPT || fault->system_code == EIO) {
        fault->kind = ERROR_CORRUPT;
        error_prefix(fault, "the dictionary \"%s\" is damaged",
                     store->folder ? store_data_path(store->folder).text : "TMPDIR");
        error_hint(fault, REPAIR_HINT);
    }
    return store_fail(store, fault);
}

bool verify_refuse(Store *store, const char *fault)
{
    Error error;
    error_set(&error, ERROR_CORRUPT, NULL, "%s", fault);
    return refuse(store, &error);
}

bool verify_entry(Store *store, const MDB_val *name, const MDB_val *data, Key *key, Datum *value)
{
    memcpy(key->bytes, name->mv_data, key->size = name->mv_size <= KEY_MAX_SIZE ? name->mv_size : 0);
    if (key->size == 0 || !entry_is_sound(key, (Datum){data->mv_data, data->mv_size})) {
        verify_refuse(store, "an entry fails its checksum");
        return false;
    }
    *value = (Datum){data->mv_data, data->mv_size - sizeof(uint32_t)};
    return true;
}

bool verify_meta(Store *store)
{
    File file;
    Error error;
    const bool sound =
        file_open(&file, store_data_path(store->folder).text, O_RDONLY, &error) && pages_check_meta(&file, &error);
    file_close(&file);
    return sound || refuse(store, &error);
}

static bool take_entry(void *context, const Key *key, Datum stored)
{
    Store *store = context;
    if (!entry_is_sound(key, stored))
        return false;
    if (!store->read_only)
        tally_append(&store->tally, key, stored_checksum((Datum){stored.bytes, stored.size - sizeof(uint32_t)}));
    return true;
}

bool verify_pages(Store *store, const Key *below)
{
    File file;
    Error error;
    if (!store->read_only)
        store->tally = tally_from(&(Key){0});
    const bool sound = file_open(&file, store_data_path(store->folder).text, O_RDONLY, &error) &&
                       pages_check(&file, below, take_entry, store, &error);
    file_close(&file);
    return sound || refuse(store, &error);
}

/* Stepping from one entry to the next does not use the branches' keys, by which a lookup finds its way. */
static bool can_be_looked_up(Store *store, MDB_val name, const MDB_val *data)
{
    MDB_val found;
    return mdb_get(store->transaction, store->map, &name, &found) == MDB_SUCCESS && found.mv_data == data->mv_data;
}

static bool recount_run(Store *store, MDB_cursor *cursor, const Key *first, const Key *end, Tally *recount)
{
    MDB_val name = key_value(first), data;
    Key key = {0}, previous = {0};
    Datum value = {0};
    int code = mdb_cursor_get(cursor, &name, &data, first->size > 0 ? MDB_SET_RANGE : MDB_FIRST);
    for (; code == MDB_SUCCESS; code = mdb_cursor_get(cursor, &name, &data, MDB_NEXT), previous = key) {
        if (!verify_entry(store, &name, &data, &key, &value))
            return false;
        if (end && key_compare(&key, end) >= 0)
            return true;
        if (key_compare(&key, &previous) <= 0 || !can_be_looked_up(store, name, &data))
            return verify_refuse(store, "an entry is out of place");
        tally_append(recount, &key, stored_checksum(value));
    }
    return code == MDB_NOTFOUND || store_succeeded(store, code, "read");
}

static bool confirm_run(Store *store, size_t index)
{
    Tally *tally = &store->tally;
    const KeyRun *run = &tally->runs[index];
    if (clock_ms() - run->checked_ms < RECOUNT_INTERVAL_MS)
        return true;
    MDB_cursor *cursor;
    if (!store_succeeded(store, mdb_cursor_open(store->transaction, store->map, &cursor), "read"))
        return false;
    Tally recount = tally_from(&run->first);
    const bool sound =
        recount_run(store, cursor, &run->first, index + 1 < tally->count ? &run[1].first : NULL, &recount) &&
        (tally_confirm(tally, index, &recount) || verify_refuse(store, "entries have vanished or changed"));
    tally_free(&recount);
    mdb_cursor_close(cursor);
    return sound;
}

/* From the last run to the first, since confirming one moves those after it. */
bool verify_range(Store *store, const Key *first, const Key *last)
{
    const Tally *tally = &store->tally;
    if (tally->count == 0)
        return true;
    const size_t low = tally_find(tally, first);
    for (size_t at = last == first ? low + 1 : last ? tally_find(tally, last) + 1 : tally->count; at-- > low;) {
        if (!confirm_run(store, at))
            return false;
    }
    return true;
}

void verify_note_write(Store *store, const Key *key, Datum old, Datum new)
{
    KeyRun *run = &store->tally.runs[tally_find(&store->tally, key)];
    if (old.bytes) {
        run->count--;
        run->sum -= stored_checksum(old);
    }
    if (new.bytes) {
        run->count++;
        run->sum += entry_checksum(key, new);
    }
}
