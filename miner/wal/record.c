/* After the fixed header come small headers, each led by an id, and then what they describe in the same order:
 * each block's image and data, and last the main data. */
#include "miner/wal/record.h"

#include "miner/wal/image.h"

enum {
    ID_TOP_XID = 252,
    ID_ORIGIN = 253,
    ID_LONG_MAIN_DATA = 254,
    ID_SHORT_MAIN_DATA = 255,

    BLOCK_HEAD_SIZE = 3, /* after its id: flags, and the size of its data */
    BLOCK_FORK_MASK = 0x0F,
    BLOCK_HAS_IMAGE = 0x10,
    BLOCK_HAS_DATA = 0x20,
    BLOCK_WILL_INIT = 0x40,
    BLOCK_SAME_FILE = 0x80,

    IMAGE_HAS_HOLE = 0x01,
};

bool wal_record_malformed(const WalRecord *record, const char *what, Error *error)
{
    return error_set(error, ERROR_CORRUPT,
                     "Check the record with pg_waldump. If that reads it, report a bug in placer.",
                     "the record at %s has malformed %s", scn_text(record->scn).text, what);
}

static inline bool parse_image_header(const WalVersion *version, Cursor *cursor, WalBlock *block)
{
    block->image.size = cursor_u16(cursor);
    block->hole_offset = cursor_u16(cursor);
    block->image_flags = cursor_u8(cursor);
    if (block->image.size == 0 || block->image.size > WAL_PAGE_SIZE)
        return false;
    if (!wal_image_is_compressed(version, block))
        block->hole_size = (uint16_t)(WAL_PAGE_SIZE - block->image.size);
    else
        block->hole_size = block->image_flags & IMAGE_HAS_HOLE ? cursor_u16(cursor) : 0;
    return block->hole_offset + block->hole_size <= WAL_PAGE_SIZE;
}

static inline bool parse_block_header(const WalVersion *version, Cursor *cursor, const WalBlock *previous,
                                      WalBlock *block)
{
    const uint8_t *head = cursor_take(cursor, BLOCK_HEAD_SIZE);
    if (!head)
        return false;
    const uint8_t flags = head[0];
    const uint16_t data_size = load_u16(head + 1);
    block->fork = flags & BLOCK_FORK_MASK;
    block->will_init = flags & BLOCK_WILL_INIT;
    block->data.size = data_size;
    block->image.size = 0;
    if ((data_size > 0) != ((flags & BLOCK_HAS_DATA) != 0) ||
        ((flags & BLOCK_HAS_IMAGE) && !parse_image_header(version, cursor, block)))
        return false;
    const void *locator = !(flags & BLOCK_SAME_FILE) ? cursor_take(cursor, sizeof block->locator)
                          : previous                 ? (const void *)&previous->locator
                                                     : NULL;
    if (!locator)
        return false;
    memcpy(&block->locator, locator, sizeof block->locator);
    block->number = cursor_u32(cursor);
    return true;
}

static inline bool parse_headers(WalRecord *record, Cursor *cursor)
{
    const WalBlock *previous = NULL;
    WalBlock *block = record->blocks;
    size_t described = 0;
    for (unsigned lowest_id = 0; cursor->left > described && !cursor->overrun;) {
        const uint8_t id = cursor_u8(cursor);
        if (id < WAL_MAX_BLOCKS) {
            block->id = id;
            if (id < lowest_id || !parse_block_header(record->version, cursor, previous, block))
                return false;
            described += block->image.size + block->data.size;
            lowest_id = id + 1U;
            previous = block++;
        } else if (id >= ID_LONG_MAIN_DATA) {
            const uint32_t size = id == ID_SHORT_MAIN_DATA ? cursor_u8(cursor) : cursor_u32(cursor);
            record->main.size = size;
            described += size;
            break;
        } else if (id == ID_ORIGIN) {
            record->origin = cursor_u16(cursor);
        } else if (id == ID_TOP_XID) {
            record->top_xid = cursor_u32(cursor);
        } else {
            return false;
        }
    }
    record->block_count = (size_t)(block - record->blocks);
    return !cursor->overrun && cursor->left == described;
}

bool wal_record_parse(WalRecord *record, Error *error)
{
    const uint8_t *header = record->bytes.data;
    Cursor cursor = cursor_over(header + WAL_RECORD_HEADER_SIZE, record->bytes.size - WAL_RECORD_HEADER_SIZE);
    record->xid = load_u32(header + 4);
    record->info = header[16];
    record->manager = header[17];
    record->top_xid = 0;
    record->origin = 0;
    record->main.size = 0;
    record->block_count = 0;
    if (!parse_headers(record, &cursor))
        return wal_record_malformed(record, "block references", error);
    const uint8_t *next = cursor.next;
    for (WalBlock *block = record->blocks, *end = block + record->block_count; block < end; block++) {
        block->image.data = next;
        next += block->image.size;
        block->data.data = next;
        next += block->data.size;
    }
    record->main.data = next;
    return true;
}
