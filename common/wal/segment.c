#include "common/wal/segment.h"

#include "common/base/cursor.h"
#include "common/wal/archive.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LONG_HEADER_FLAG = 0x0002,
    MAGIC_FAMILY = 0xD0, /* the high byte of every page magic, but for its last bit */
    TIMELINE_DIGITS = 8,
};

static const char HEX_DIGITS[] = "0123456789ABCDEF";
static const char REPLACE_HINT[] = "Put a good copy of the log in the archive.";

bool segment_size_is_valid(uint64_t size)
{
    return size >= SEGMENT_SIZE_MIN && size <= SEGMENT_SIZE_MAX && (size & (size - 1)) == 0;
}

bool segment_refuse_short(const char *name, size_t size, Error *error)
{
    return error_set(error, ERROR_CORRUPT, REPLACE_HINT, "log \"%s\" is short: it has %zu bytes", name, size);
}

bool segment_header_parse(const char *name, const uint8_t *bytes, size_t size, SegmentHeader *header, Error *error)
{
    if (size < SEGMENT_HEADER_SIZE)
        return segment_refuse_short(name, size, error);
    *header = (SegmentHeader){
        .magic = load_u16(bytes),
        .timeline = load_u32(bytes + 4),
        .start = load_u64(bytes + 8),
        .system_id = load_u64(bytes + 24),
        .segment_size = load_u32(bytes + 32),
    };
    const uint32_t page_size = load_u32(bytes + 36);
    if (page_size == __builtin_bswap32(SEGMENT_PAGE_SIZE))
        return error_set(error, ERROR_UNSUPPORTED, NULL, "cannot read log \"%s\": a big-endian server wrote it", name);
    if ((bytes[1] & 0xFE) != MAGIC_FAMILY || !(load_u16(bytes + 2) & LONG_HEADER_FLAG) ||
        !segment_size_is_valid(header->segment_size))
        return error_set(error, ERROR_CORRUPT,
                         "Put a good copy of the log in the archive. If it is encrypted, or compressed with other than "
                         "gzip, lz4, zstd, xz or bzip2, use a restore_command that decodes it.",
                         "log \"%s\" is damaged: it has no segment header", name);
    if (page_size != SEGMENT_PAGE_SIZE)
        return error_set(error, ERROR_UNSUPPORTED, "Use a PostgreSQL built with the default --with-wal-blocksize.",
                         "cannot read log \"%s\": its pages have %" PRIu32 " bytes", name, page_size);
    return true;
}

bool segment_refuse_stranger(const char *name, uint64_t found, uint64_t expected, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Give each cluster its own archive and its own home. After a major upgrade, run "
                     "`placer-ship build` and then `placer capture replace-source`.",
                     "log \"%s\" is from another cluster: its system id is %" PRIu64 ", not %" PRIu64, name, found,
                     expected);
}

bool segment_refuse_other_contents(const char *name, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "Two servers have written this log, such as the source and a copy of it that was started without "
                     "a new timeline. Stop the copy from archiving here, and take its files out of the archive.",
                     "log \"%s\" differs from the copy that the mining host received first, which is kept", name);
}

bool segment_header_expect(const SegmentHeader *header, SegmentId id, uint64_t system_id, uint32_t segment_size,
                           Error *error)
{
    const SegmentName name = segment_name(id.timeline, id.start, segment_size);
    if (header->system_id != system_id)
        return segment_refuse_stranger(name.text, header->system_id, system_id, error);
    if (header->segment_size != segment_size || header->start != id.start || header->timeline > id.timeline)
        return error_set(error, ERROR_CORRUPT, REPLACE_HINT, "log \"%s\" is damaged: it has the header of \"%s\"",
                         name.text, segment_name(header->timeline, header->start, header->segment_size).text);
    return true;
}

static bool rest_is(const char *rest, size_t size, const char *suffix)
{
    return size == strlen(suffix) && memcmp(rest, suffix, size) == 0;
}

LogNameKind log_name_kind(const char *name)
{
    const size_t digits = strspn(name, HEX_DIGITS);
    const char *rest = name + digits;
    const size_t size = archive_name_length(name) - digits;
    if (digits == TIMELINE_DIGITS && rest_is(rest, size, ".history"))
        return LOG_NAME_HISTORY;
    if (digits != SEGMENT_NAME_LENGTH)
        return LOG_NAME_OTHER;
    if (size == 0)
        return LOG_NAME_SEGMENT;
    if (rest_is(rest, size, ".partial"))
        return LOG_NAME_PARTIAL;
    const size_t label = 1 + TIMELINE_DIGITS;
    if (size > label && rest[0] == '.' && strspn(rest + 1, HEX_DIGITS) == TIMELINE_DIGITS &&
        rest_is(rest + label, size - label, ".backup"))
        return LOG_NAME_BACKUP;
    return LOG_NAME_OTHER;
}

uint32_t log_name_timeline(const char *name)
{
    char digits[TIMELINE_DIGITS + 1] = {0};
    memcpy(digits, name, TIMELINE_DIGITS);
    return (uint32_t)strtoul(digits, NULL, 16);
}
