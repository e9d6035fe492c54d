#include "dict/catalog/shadow.h"

/* A stored slot is xmin, xmax, and the tuple in a record's form. An empty one at offset 0 marks a malformed page. */
enum {
    SLOT_XMAX = 4,
    SLOT_TUPLE = 8,
    SLOT_INFOMASK = SLOT_TUPLE + 2,
    SLOT_DATA_OFFSET = SLOT_TUPLE + 4,
    SLOT_MIN_SIZE = SLOT_TUPLE + TUPLE_RECORD_HEADER_SIZE,
    MALFORMED_MARK = 0,

    PAGE_TUPLE_INFOMASK2 = 18,
    COLUMN_COUNT_MASK = 0x07FF,
    /* In every supported version. */
    ORIGIN_COLUMN_COUNT = 2,
    ROLE_COLUMN_COUNT = 12,

    UPDATE_HAS_PREFIX = 0x20,
    UPDATE_HAS_SUFFIX = 0x40,
};

static Key file_prefix(const Database *database, CatalogFile file)
{
    Key key = key_in(database->load, SPACE_SHADOW);
    key_add(&key, file.tablespace, sizeof file.tablespace);
    key_add(&key, file.number, sizeof file.number);
    return key;
}

static Key block_prefix(const Database *database, CatalogFile file, uint32_t block)
{
    Key key = file_prefix(database, file);
    key_add(&key, block, sizeof block);
    return key;
}

static Key slot_key(Key block, uint16_t offset)
{
    key_add(&block, offset, sizeof offset);
    return block;
}

/* Where the columns start in a slot; 0 if that is not within it. */
static size_t data_start(const uint8_t *slot, size_t size)
{
    if (size < SLOT_MIN_SIZE || slot[SLOT_DATA_OFFSET] < TUPLE_HEADER_SIZE)
        return 0;
    const size_t start = (size_t)SLOT_MIN_SIZE + slot[SLOT_DATA_OFFSET] - TUPLE_HEADER_SIZE;
    return start <= size ? start : 0;
}

static size_t column_count(const uint8_t *slot)
{
    return load_u16(slot + SLOT_TUPLE) & COLUMN_COUNT_MASK;
}

/* A shared file that has no name yet may be pg_authid too. */
static void hide_password(TrackedFile file, uint8_t *slot, size_t size)
{
    const size_t public = data_start(slot, size) + ROLE_PUBLIC_SIZE;
    if (public < size &&
        (file.catalog == PG_AUTHID || (file.catalog == CATALOG_COUNT && column_count(slot) == ROLE_COLUMN_COUNT)))
        memset(slot + public, 0, size - public);
}

/* Of such a file, only rows that could be a followed catalog's are kept: pg_subscription holds passwords as well. */
static bool may_be_followed(const Database *database, TrackedFile file, const uint8_t *slot)
{
    const size_t count = column_count(slot);
    return file.catalog < CATALOG_COUNT || database->info.state == DATABASE_LOADING || count == ORIGIN_COLUMN_COUNT ||
           count == ROLE_COLUMN_COUNT || count == database->layouts[PG_DATABASE].count;
}

/* Returns the slot's size; 0 if there is to be none. */
static size_t make_slot(const Database *database, TrackedFile file, const uint8_t *page, PageItem item, uint8_t *slot)
{
    if (item.size == 0)
        return 0;
    const size_t size = SLOT_TUPLE + item.size - PAGE_TUPLE_INFOMASK2;
    memcpy(slot, page + item.start, SLOT_TUPLE);
    memcpy(slot + SLOT_TUPLE, page + item.start + PAGE_TUPLE_INFOMASK2, size - SLOT_TUPLE);
    hide_password(file, slot, size);
    return may_be_followed(database, file, slot) ? size : 0;
}

/* Most of an image repeats what the shadow has, and comparing is cheaper than writing. */
static void set_slot(Database *database, const Key *key, const uint8_t *slot, size_t size)
{
    const Datum stored = store_get(database->store, key);
    if (size == 0 && stored.bytes)
        store_delete(database->store, key);
    else if (size > 0 && (stored.size != size || memcmp(stored.bytes, slot, size) != 0))
        store_put(database->store, key, slot, size);
}

void shadow_set_page(Database *database, TrackedFile file, uint32_t block, const uint8_t *page)
{
    const Key prefix = block_prefix(database, file.file, block);
    const Key mark = slot_key(prefix, MALFORMED_MARK);
    int count = page ? page_item_count(page) : 0;
    for (int offset = 1; offset <= count; offset++) {
        uint8_t slot[PAGE_BYTES];
        PageItem item;
        const Key key = slot_key(prefix, (uint16_t)offset);
        if (page_item(page, offset, &item))
            set_slot(database, &key, slot, make_slot(database, file, page, item, slot));
        else
            count = -1;
    }
    Scan rest = {.prefix = prefix, .key = slot_key(prefix, count > 0 ? (uint16_t)count : 0)};
    while (store_next(database->store, &rest))
        store_delete(database->store, &rest.key);
    if (count < 0)
        store_put(database->store, &mark, NULL, 0);
    else
        set_slot(database, &mark, NULL, 0);
}

void shadow_drop_file(Database *database, CatalogFile file)
{
    store_delete_all(database->store, file_prefix(database, file));
}

/* One record's work on one file. */
typedef struct {
    Database *database;
    TrackedFile file;
    const HeapChange *change;
} Redo;

static Key redo_key(const Redo *redo, uint32_t block, uint16_t offset)
{
    return slot_key(block_prefix(redo->database, redo->file.file, block), offset);
}

static bool refuse(const Redo *redo, const char *problem)
{
    return store_damaged(redo->database->store, "the record at %s %s in %s of database \"%s\"",
                         scn_text(redo->change->scn).text, problem, CATALOGS[redo->file.catalog].name,
                         redo->database->info.name);
}

static bool load_slot(const Redo *redo, const Key *key, Buffer *slot)
{
    const Datum stored = store_get(redo->database->store, key);
    buffer_add(slot, stored.bytes, stored.size);
    return data_start(slot->data, slot->size) > 0 || refuse(redo, "changes a row that is missing");
}

static void save_slot(const Redo *redo, const Key *key, Buffer *slot)
{
    hide_password(redo->file, slot->data, slot->size);
    store_put(redo->database->store, key, slot->data, slot->size);
}

static bool delete_slot(const Redo *redo, uint32_t block, uint16_t offset, Buffer *slot)
{
    const Key key = redo_key(redo, block, offset);
    if (!load_slot(redo, &key, slot))
        return false;
    const uint16_t infomask = load_u16(slot->data + SLOT_INFOMASK) &
                              ~(INFOMASK_KEY_SHARE_LOCK | INFOMASK_EXCLUSIVE_LOCK | INFOMASK_LOCK_ONLY |
                                INFOMASK_XMAX_COMMITTED | INFOMASK_XMAX_INVALID | INFOMASK_XMAX_IS_MULTI);
    memcpy(slot->data + SLOT_INFOMASK, &infomask, sizeof infomask);
    buffer_set_u32(slot, SLOT_XMAX, redo->change->xid);
    save_slot(redo, &key, slot);
    return true;
}

/* An update logs only the middle of the columns' bytes, where the ends are the old row's. */
static bool build_slot(const Redo *redo, const Buffer *old_slot, Buffer *slot)
{
    const HeapChange *change = redo->change;
    const uint8_t flags = change->kind == HEAP_CHANGE_UPDATE ? change->update_flags : 0;
    Cursor data = cursor_over(change->data, change->size);
    const size_t prefix = flags & UPDATE_HAS_PREFIX ? cursor_u16(&data) : 0;
    const size_t suffix = flags & UPDATE_HAS_SUFFIX ? cursor_u16(&data) : 0;
    const uint8_t *header = cursor_take(&data, TUPLE_RECORD_HEADER_SIZE);
    const size_t bitmap_size = header ? (size_t)header[TUPLE_RECORD_HEADER_SIZE - 1] - TUPLE_HEADER_SIZE : 0;
    const size_t old_start = data_start(old_slot->data, old_slot->size);
    if (!header || !cursor_take(&data, bitmap_size) || prefix + suffix > old_slot->size - old_start)
        return refuse(redo, "has a malformed row");
    buffer_add_u32(slot, change->xid);
    buffer_add_u32(slot, 0);
    buffer_add(slot, header, TUPLE_RECORD_HEADER_SIZE + bitmap_size);
    if (prefix > 0)
        buffer_add(slot, old_slot->data + old_start, prefix);
    buffer_add(slot, data.next, data.left);
    if (suffix > 0)
        buffer_add(slot, old_slot->data + old_slot->size - suffix, suffix);
    return true;
}

static bool insert_slot(const Redo *redo, const Buffer *old_slot, Buffer *slot)
{
    const Key key = redo_key(redo, redo->change->block, redo->change->offset);
    if (redo->change->has_image)
        return load_slot(redo, &key, slot);
    if (!build_slot(redo, old_slot, slot))
        return false;
    save_slot(redo, &key, slot);
    return true;
}

static void overwrite_slot(const Redo *redo, Buffer *slot)
{
    const Key key = redo_key(redo, redo->change->block, redo->change->offset);
    if (redo->change->has_image || !load_slot(redo, &key, slot))
        return;
    slot->size = data_start(slot->data, slot->size);
    buffer_add(slot, redo->change->data, redo->change->size);
    save_slot(redo, &key, slot);
}

static void keep_tuple(Buffer *slot, bool wanted)
{
    slot->size = wanted && slot->size > SLOT_TUPLE ? slot->size - SLOT_TUPLE : 0;
    if (slot->size > 0)
        memmove(slot->data, slot->data + SLOT_TUPLE, slot->size);
}

void shadow_change(Database *database, TrackedFile file, const HeapChange *change, Buffer *old_row, Buffer *new_row)
{
    const Redo redo = {database, file, change};
    bool changed = false;
    buffer_clear(old_row);
    buffer_clear(new_row);
    switch (change->kind) {
    case HEAP_CHANGE_INSERT:
        changed = insert_slot(&redo, old_row, new_row);
        break;
    case HEAP_CHANGE_UPDATE:
        changed =
            delete_slot(&redo, change->old_block, change->old_offset, old_row) && insert_slot(&redo, old_row, new_row);
        break;
    case HEAP_CHANGE_DELETE:
        changed = delete_slot(&redo, change->block, change->offset, old_row);
        break;
    case HEAP_CHANGE_INPLACE: /* only statistics, which no definition reads */
        overwrite_slot(&redo, new_row);
        break;
    }
    keep_tuple(old_row, changed);
    keep_tuple(new_row, changed);
}

Scan shadow_scan(const Database *database, CatalogFile file)
{
    return scan_over(file_prefix(database, file));
}

bool shadow_next(Database *database, Scan *scan, Buffer *copy, Slot *slot)
{
    if (!store_next(database->store, scan))
        return false;
    *slot = (Slot){0};
    if (scan->value.size < SLOT_MIN_SIZE)
        return true;
    buffer_clear(copy);
    buffer_add(copy, scan->value.bytes, scan->value.size);
    *slot = (Slot){
        .xmin = load_u32(copy->data),
        .xmax = load_u32(copy->data + SLOT_XMAX),
        .infomask = load_u16(copy->data + SLOT_INFOMASK),
        .tuple = {copy->data + SLOT_TUPLE, copy->size - SLOT_TUPLE},
    };
    return true;
}
