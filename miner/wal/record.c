/* After the fixed header come small headers, each led by an id, and then what they describe in the same order:
 * each block's image and data, and last the main data. */
#include "miner/wal/record.h"

#include "miner/wal/image.h"

enum {
    ID_TOP_XID = 252,
    ID_ORIGIN = 253,
    ID_LONG_MAIN_DATA = 254,
    ID_SHORT_MAIN_DATA = 255,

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

static bool parse_image_header(const WalVersion *version, Cursor *cursor, WalBlock *block)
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

static bool parse_block_header(WalRecord *record, uint8_t id, Cursor *cursor)
{
    const WalBlock *previous = record->block_count > 0 ? &record->blocks[record->block_count - 1] : NULL;
    if (id >= WAL_MAX_BLOCKS || (previous && id <= previous->id))
        return false;
    WalBlock *block = &record->blocks[record->block_count++];
    const uint8_t flags = cursor_u8(cursor);
    block->id = id;
    block->fork = flags & BLOCK_FORK_MASK;
    block->will_init = flags & BLOCK_WILL_INIT;
    block->data.size = cursor_u16(cursor);
    block->image.size = 0;
    if ((block->data.size > 0) != ((flags & BLOCK_HAS_DATA) != 0))
        return false;
    if ((flags & BLOCK_HAS_IMAGE) && !parse_image_header(record->version, cursor, block))
        return false;
    if (!(flags & BLOCK_SAME_FILE))
        block->locator = wal_take_locator(cursor);
    else if (previous)
        block->locator = previous->locator;
    else
        return false;
    block->number = cursor_u32(cursor);
    return true;
}

static bool parse_headers(WalRecord *record, Cursor *cursor)
{
    size_t described = 0;
    while (cursor->left > described && !cursor->overrun) {
        const uint8_t id = cursor_u8(cursor);
        if (id >= ID_LONG_MAIN_DATA) {
            record->main.size = id == ID_SHORT_MAIN_DATA ? cursor_u8(cursor) : cursor_u32(cursor);
            described += record->main.size;
            break;
        }
        if (id == ID_ORIGIN) {
            record->origin = cursor_u16(cursor);
        } else if (id == ID_TOP_XID) {
            record->top_xid = cursor_u32(cursor);
        } else if (parse_block_header(record, id, cursor)) {
            const WalBlock *block = &record->blocks[record->block_count - 1];
            described += block->image.size + block->data.size;
        } else {
            return false;
        }
    }
    return !cursor->overrun && cursor->left == described;
}

bool wal_record_parse(WalRecord *record, Error *error)
{
    const uint8_t *header = record->bytes.data;
    record->xid = load_u32(header + 4);
    record->info = header[16];
    record->manager = header[17];
    record->top_xid = 0;
    record->origin = 0;
    record->main.size = 0;
    record->block_count = 0;

    Cursor cursor = cursor_over(header + WAL_RECORD_HEADER_SIZE, record->bytes.size - WAL_RECORD_HEADER_SIZE);
    if (!parse_headers(record, &cursor))
        return wal_record_malformed(record, "block references", error);
    const uint8_t *next = cursor.next;
    for (size_t i = 0; i < record->block_count; i++) {
        WalBlock *block = &record->blocks[i];
        block->image.data = next;
        block->data.data = next + block->image.size;
        next = block->data.data + block->data.size;
    }
    record->main.data = next;
    return true;
}
