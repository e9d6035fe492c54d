/* The catalog shadow, fed with any pages and heap changes, and the hiding of passwords in a page. */
#include "dict/catalog/shadow.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum {
    PLACES = 3,
    PAGE_PART = 64,
};

/* The input gives a page's two ends, where its items and its first tuples are. */
static void set_page(Database *database, TrackedFile file, Cursor *input)
{
    uint8_t page[PAGE_BYTES] = {0};
    const uint8_t *ends = cursor_take(input, (size_t)2 * PAGE_PART);
    if (!ends)
        return;
    memcpy(page, ends, PAGE_PART);
    memcpy(page + PAGE_BYTES - PAGE_PART, ends + PAGE_PART, PAGE_PART);
    shadow_set_page(database, file, 0, page);
    pages_hide_passwords(page, sizeof page);
}

static void change_row(Database *database, TrackedFile file, HeapChangeKind kind, Cursor *input)
{
    HeapChange change = {.kind = kind};
    change.offset = cursor_u8(input) % PLACES;
    change.old_offset = cursor_u8(input) % PLACES;
    change.update_flags = cursor_u8(input);
    change.has_image = change.update_flags & 1;
    change.size = cursor_u8(input);
    change.data = cursor_take(input, change.size);
    Buffer old_row = {0};
    Buffer new_row = {0};
    if (change.data)
        shadow_change(database, file, &change, &old_row, &new_row);
    buffer_free(&old_row);
    buffer_free(&new_row);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Store *store = NULL;
    if (!store_open(NULL, &store, &(Error){0}))
        abort();
    Database *database = database_new(store);
    Cursor input = cursor_over(bytes, size);
    const TrackedFile file = {.catalog = cursor_u8(&input) % 2 ? PG_AUTHID : PG_CLASS};
    while (input.left > 0 && !input.overrun) {
        const unsigned step = cursor_u8(&input) % (HEAP_CHANGE_INPLACE + 2);
        if (step > HEAP_CHANGE_INPLACE)
            set_page(database, file, &input);
        else
            change_row(database, file, step, &input);
    }
    database_free(database);
    store_close(store);
    return 0;
}
