/* An archive opens with "PGDMP", its version, the widths of its integers and offsets, and a header that is passed over
 * here. An integer is a sign byte and its little-endian magnitude; a string is its length, or -1, and its bytes. */
#include "apply/load/archive.h"

#include "common/base/buffer.h"
#include "common/base/cursor.h"

#include <stdlib.h>

enum {
    OLDEST_MINOR = 14,
    MINOR_WITH_COMPRESSION_BYTE = 15,
    MINOR_WITH_RELKIND = 16,
    NEWEST_MINOR = 16,
    FORMAT_CUSTOM = 1,
    SECTION_NONE = 1, /* comments and grants, which go with the item before them */
    SECTION_POST_DATA = 4,
    DATE_FIELDS = 7,
    LEAST_ITEM_SIZE = 64,
};

typedef struct {
    Cursor cursor;
    Arena *arena;
    uint8_t minor;
    uint8_t offset_size;
} Reader;

static int32_t read_int(Reader *reader)
{
    const bool negative = cursor_u8(&reader->cursor) != 0;
    const int32_t magnitude = (int32_t)(cursor_u32(&reader->cursor) & INT32_MAX);
    return negative ? -magnitude : magnitude;
}

static const char *read_optional_text(Reader *reader)
{
    const int32_t size = read_int(reader);
    const uint8_t *bytes = size >= 0 ? cursor_take(&reader->cursor, (size_t)size) : NULL;
    return bytes ? arena_copy(reader->arena, bytes, (size_t)size) : NULL;
}

static const char *read_text(Reader *reader)
{
    const char *text = read_optional_text(reader);
    return text ? text : "";
}

static bool read_header(Reader *reader, Error *error)
{
    const uint8_t *head = cursor_take(&reader->cursor, 11);
    if (!head || memcmp(head, "PGDMP", 5) != 0 || head[8] != sizeof(int32_t) || head[10] != FORMAT_CUSTOM)
        return error_set(error, ERROR_CORRUPT, NULL, "pg_dump's output is not a custom archive");
    reader->minor = head[6];
    reader->offset_size = head[9];
    if (head[5] != 1 || reader->minor < OLDEST_MINOR || reader->minor > NEWEST_MINOR)
        return error_set(error, ERROR_UNSUPPORTED, "Name a pg_dump of PostgreSQL 14 to 18 with --pg-dump.",
                         "cannot read pg_dump's archive format %d.%d", head[5], head[6]);
    if (reader->minor >= MINOR_WITH_COMPRESSION_BYTE)
        cursor_u8(&reader->cursor);
    else
        read_int(reader);
    for (int field = 0; field < DATE_FIELDS; field++)
        read_int(reader);
    read_text(reader); /* the database, the server's version and pg_dump's */
    read_text(reader);
    read_text(reader);
    return true;
}

static void read_needs(Reader *reader, ArchiveItem *item)
{
    Buffer needs = {0};
    for (const char *id; (id = read_optional_text(reader));)
        buffer_add_u32(&needs, (uint32_t)strtoul(id, NULL, 10));
    item->need_count = needs.size / sizeof(int32_t);
    item->needs = (const int32_t *)arena_copy(reader->arena, buffer_text(&needs), needs.size);
    buffer_free(&needs);
}

static void read_item(Reader *reader, bool follows_data, ArchiveItem *item)
{
    item->id = read_int(reader);
    read_int(reader); /* whether it has data */
    item->catalog = (uint32_t)strtoul(read_text(reader), NULL, 10);
    item->oid = (uint32_t)strtoul(read_text(reader), NULL, 10);
    item->tag = read_text(reader);
    item->kind = read_text(reader);
    const int32_t section = read_int(reader);
    item->after_data = section == SECTION_NONE ? follows_data : section == SECTION_POST_DATA;
    item->sql = read_text(reader);
    item->drop_sql = read_text(reader);
    read_text(reader); /* the COPY statement */
    item->schema = read_text(reader);
    read_text(reader); /* the tablespace and the access method, which are the target's to choose */
    read_text(reader);
    if (reader->minor >= MINOR_WITH_RELKIND)
        read_int(reader);
    item->owner = read_text(reader);
    read_text(reader); /* WITH OIDS */
    read_needs(reader, item);
    cursor_take(&reader->cursor, 1 + (size_t)reader->offset_size); /* where its data is */
}

bool archive_parse(const void *bytes, size_t size, Archive *archive, Error *error)
{
    *archive = (Archive){0};
    Reader reader = {.cursor = cursor_over(bytes, size), .arena = &archive->arena};
    if (!read_header(&reader, error))
        return false;
    const int32_t count = read_int(&reader);
    if (count >= 0 && (size_t)count <= reader.cursor.left / LEAST_ITEM_SIZE) {
        archive->items = arena_zeroed(&archive->arena, (size_t)count + 1, sizeof(ArchiveItem));
        for (bool follows_data = false; archive->count < (size_t)count; archive->count++) {
            read_item(&reader, follows_data, &archive->items[archive->count]);
            follows_data = archive->items[archive->count].after_data;
        }
    }
    if (!archive->items || reader.cursor.overrun)
        return error_set(error, ERROR_CORRUPT, NULL, "pg_dump's archive is cut short or damaged");
    return true;
}

void archive_free(Archive *archive)
{
    arena_free(&archive->arena);
    *archive = (Archive){0};
}
