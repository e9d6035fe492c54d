#include "dict/store/undo.h"

#include "dict/store/journal.h"

/* A run is a list of entries: an SCN, a write that undoes one, and the size of both, so that it reads backwards. */
enum {
    RUN_SIZE = 60 << 10,
    UNDO_LIMIT = 64 << 20,
};

static Key run_key(uint64_t number)
{
    Key key = key_in(NO_OWNER, SPACE_UNDO);
    key_add(&key, number, sizeof number);
    return key;
}

void undo_open(Undo *undo, Store *store)
{
    *undo = (Undo){.store = store};
    const Key key = key_in(NO_OWNER, SPACE_UNDO_EXTENT);
    const Datum stored = store_get(store, &key);
    if (stored.size == sizeof undo->extent)
        memcpy(&undo->extent, stored.bytes, stored.size);
}

void undo_close(Undo *undo)
{
    buffer_free(&undo->pending);
}

static void save_extent(Undo *undo)
{
    const Key key = key_in(NO_OWNER, SPACE_UNDO_EXTENT);
    store_put(undo->store, &key, &undo->extent, sizeof undo->extent);
}

static void observe(void *context, const Key *key, Datum old_value)
{
    Undo *undo = context;
    const size_t start = undo->pending.size;
    buffer_add_u64(&undo->pending, undo->position);
    write_encode(&undo->pending, key, old_value);
    buffer_add_u32(&undo->pending, (uint32_t)(undo->pending.size - start));
}

/* The last entry of a run, which is overrun if the run is empty or malformed. */
static Cursor last_entry(const uint8_t *run, size_t size)
{
    if (size < sizeof(uint32_t))
        return (Cursor){.overrun = true};
    const size_t end = size - sizeof(uint32_t);
    const size_t entry_size = load_u32(run + end);
    return entry_size <= end ? cursor_over(run + end - entry_size, entry_size) : (Cursor){.overrun = true};
}

static void drop_oldest_run(Undo *undo)
{
    const Key key = run_key(undo->extent.first++);
    const Datum run = store_get(undo->store, &key);
    Cursor entry = last_entry(run.bytes, run.size);
    undo->extent.floor = cursor_u64(&entry) + 1;
    undo->extent.size -= run.size;
    store_delete(undo->store, &key);
}

void undo_pause(Undo *undo)
{
    store_observe(undo->store, NULL, NULL);
    if (undo->pending.size == 0)
        return;
    const Key key = run_key(undo->extent.next++);
    store_put(undo->store, &key, undo->pending.data, undo->pending.size);
    undo->extent.size += undo->pending.size;
    buffer_clear(&undo->pending);
    while (undo->extent.size > UNDO_LIMIT && undo->extent.first < undo->extent.next)
        drop_oldest_run(undo);
    save_extent(undo);
}

void undo_record(Undo *undo, Scn scn)
{
    if (undo->pending.size > RUN_SIZE)
        undo_pause(undo);
    undo->position = scn;
    if (!store_is_scratch(undo->store))
        store_observe(undo->store, observe, undo);
}

void undo_forget(Undo *undo, Scn floor)
{
    undo_pause(undo);
    while (undo->extent.first < undo->extent.next)
        drop_oldest_run(undo);
    if (floor > 0)
        undo->extent.floor = floor;
    save_extent(undo);
}

/* Moves the newest run back into `pending`. */
static void reopen_newest_run(Undo *undo)
{
    const Key key = run_key(--undo->extent.next);
    const Datum run = store_get(undo->store, &key);
    buffer_add(&undo->pending, run.bytes, run.size);
    undo->extent.size -= run.size;
    store_delete(undo->store, &key);
}

/* Whether it has reached an entry from before the fork. */
static bool undo_pending(Undo *undo, Scn fork)
{
    while (undo->pending.size > 0) {
        Cursor entry = last_entry(undo->pending.data, undo->pending.size);
        const size_t size = entry.left + sizeof(uint32_t);
        const Scn scn = cursor_u64(&entry);
        Key key;
        Datum value;
        if (!write_decode(&entry, &key, &value))
            return !store_damaged(undo->store, "its undo log is malformed");
        if (scn < fork)
            return true;
        if (value.bytes)
            store_put(undo->store, &key, value.bytes, value.size);
        else
            store_delete(undo->store, &key);
        undo->pending.size -= size;
    }
    return false;
}

bool undo_rewind(Undo *undo, Scn fork, Error *error)
{
    undo_pause(undo);
    if (fork < undo->extent.floor)
        return error_set(error, ERROR_UNSUPPORTED,
                         "Run \"placer-ship build\" on the new primary, and instantiate the targets again.",
                         "cannot take the dictionary back to %s: it can go no further than %s", scn_text(fork).text,
                         scn_text(undo->extent.floor).text);
    while (!undo_pending(undo, fork) && undo->extent.first < undo->extent.next)
        reopen_newest_run(undo);
    undo_pause(undo);
    save_extent(undo);
    return store_check(undo->store, error);
}
