#include "common/build/page.h"

#include "common/base/cursor.h"

enum {
    PAGE_LOWER = 12,
    PAGE_UPPER = 14,
    PAGE_SPECIAL = 16,
    PAGE_HEADER_SIZE = 24,
    ITEM_SIZE = 4,
    ITEM_NORMAL = 1,
};

int page_item_count(const uint8_t *page)
{
    const size_t lower = load_u16(page + PAGE_LOWER);
    const size_t upper = load_u16(page + PAGE_UPPER);
    const size_t special = load_u16(page + PAGE_SPECIAL);
    if (upper == 0)
        return 0;
    if (lower < PAGE_HEADER_SIZE || lower > upper || upper > special || special > PAGE_BYTES)
        return -1;
    return special == PAGE_BYTES ? (int)((lower - PAGE_HEADER_SIZE) / ITEM_SIZE) : 0;
}

bool page_item(const uint8_t *page, int offset, PageItem *item)
{
    const uint32_t bits = load_u32(page + PAGE_HEADER_SIZE + (size_t)(offset - 1) * ITEM_SIZE);
    const bool has_tuple = (bits >> 15 & 3) == ITEM_NORMAL;
    *item = has_tuple ? (PageItem){bits & 0x7FFF, bits >> 17} : (PageItem){0};
    return !has_tuple || (item->size >= PAGE_TUPLE_HEADER_SIZE && item->start + item->size <= PAGE_BYTES);
}

static void copy_public_parts(const uint8_t *page, uint8_t *copy)
{
    const int count = page_item_count(page);
    memcpy(copy, page, PAGE_HEADER_SIZE + (size_t)(count > 0 ? count : 0) * ITEM_SIZE);
    PageItem item;
    for (int offset = 1; offset <= count && page_item(page, offset, &item); offset++) {
        /* The header's last byte says where the columns start. */
        const size_t public =
            item.size > 0 ? (size_t)page[item.start + PAGE_TUPLE_HEADER_SIZE - 1] + ROLE_PUBLIC_SIZE : 0;
        memcpy(copy + item.start, page + item.start, public < item.size ? public : item.size);
    }
}

void pages_hide_passwords(uint8_t *pages, size_t size)
{
    for (; size >= PAGE_BYTES; pages += PAGE_BYTES, size -= PAGE_BYTES) {
        uint8_t copy[PAGE_BYTES] = {0};
        copy_public_parts(pages, copy);
        memcpy(pages, copy, PAGE_BYTES);
    }
    memset(pages, 0, size);
}
