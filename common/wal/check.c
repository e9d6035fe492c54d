#include "common/wal/check.h"

#include "common/base/crc32c.h"
#include "common/base/cursor.h"

enum {
    SHORT_PAGE_HEADER_SIZE = 24,
    PAGE_CONTINUES_RECORD = 0x0001,
    PAGE_OVERWRITES_RECORD = 0x0008,
    RECORD_ALIGNMENT = 8,
    RECORD_CRC_OFFSET = 20,
    XLOG_RESOURCE_MANAGER = 0,
    SHUTDOWN_CHECKPOINT_OPCODE = 0x00,
    SWITCH_OPCODE = 0x40,
    BACKUP_END_OPCODE = 0x50,
};

SegmentCheck segment_check_start(SegmentId id, uint64_t system_id, uint32_t segment_size)
{
    return (SegmentCheck){.id = id, .system_id = system_id, .segment_size = segment_size};
}

SegmentName segment_check_name(const SegmentCheck *check)
{
    return segment_name(check->id.timeline, check->id.start, check->segment_size);
}

static bool damaged(const SegmentCheck *check, Scn scn, const char *fault, Error *error)
{
    return error_set(error, ERROR_CORRUPT, "Put a good copy of the log in the archive.",
                     "log \"%s\" is damaged at %s: %s", segment_check_name(check).text, scn_text(scn).text, fault);
}

static uint32_t smaller(uint32_t left, size_t right)
{
    return left < right ? left : (uint32_t)right;
}

static bool in_record(const SegmentCheck *check)
{
    return check->header_size > 0;
}

static bool check_first_page(SegmentCheck *check, Error *error)
{
    SegmentHeader header;
    if (!segment_header_parse(segment_check_name(check).text, check->page, SEGMENT_HEADER_SIZE, &header, error) ||
        !segment_header_expect(&header, check->id, check->system_id, check->segment_size, error))
        return false;
    check->magic = header.magic;
    const uint32_t continued = load_u32(check->page + 16);
    if (load_u16(check->page + 2) & PAGE_CONTINUES_RECORD && continued > 0) {
        check->header_size = CHECK_RECORD_HEADER_SIZE;
        check->body_left = continued;
        check->begun_elsewhere = true;
        check->may_end_switch = continued < CHECK_RECORD_HEADER_SIZE;
    }
    return true;
}

static bool check_page(SegmentCheck *check, Error *error)
{
    const Scn scn = check->id.start + check->offset - SHORT_PAGE_HEADER_SIZE;
    const uint16_t flags = load_u16(check->page + 2);
    if (load_u16(check->page) != check->magic || load_u64(check->page + 8) != scn ||
        load_u32(check->page + 4) > check->id.timeline)
        return damaged(check, scn, "a page has a wrong header", error);
    /* The server crashed before it had written the rest of the record, and went on from this page. */
    if (flags & PAGE_OVERWRITES_RECORD && !(flags & PAGE_CONTINUES_RECORD)) {
        check->header_size = 0;
        check->begun_elsewhere = false;
    }
    const uint32_t due = check->header_size == CHECK_RECORD_HEADER_SIZE ? check->body_left
                                                                        : load_u32(check->record) - check->header_size;
    if (in_record(check) != ((flags & PAGE_CONTINUES_RECORD) != 0) ||
        (in_record(check) && load_u32(check->page + 16) != due))
        return damaged(check, scn, "a page does not follow on from the one before", error);
    return true;
}

static bool is_xlog(const uint8_t *record, uint8_t opcode)
{
    return record[17] == XLOG_RESOURCE_MANAGER && (record[16] & 0xF0) == opcode;
}

static bool end_record(SegmentCheck *check, Error *error)
{
    const uint8_t *record = check->record;
    check->header_size = 0;
    if (check->begun_elsewhere) {
        check->begun_elsewhere = false;
        return true;
    }
    if (crc32c(check->crc, record, RECORD_CRC_OFFSET) != load_u32(record + RECORD_CRC_OFFSET))
        return damaged(check, check->record_start, "a record's checksum is wrong", error);
    check->previous_start = check->record_start;
    check->closed = is_xlog(record, SWITCH_OPCODE);
    check->ends_backup |= is_xlog(record, BACKUP_END_OPCODE);
    if (is_xlog(record, SHUTDOWN_CHECKPOINT_OPCODE)) {
        check->restart = check->offset;
        check->restarts_midway |= check->record_start != check->id.start + SEGMENT_HEADER_SIZE;
    }
    if (!check->closed && check->offset < check->segment_size)
        check->settled = check->offset;
    return true;
}

static bool begin_body(SegmentCheck *check, Error *error)
{
    static const uint8_t ZEROS[CHECK_RECORD_HEADER_SIZE];
    if (check->may_end_switch && memcmp(check->record, ZEROS, sizeof ZEROS) == 0) {
        check->closed = true;
        return true;
    }
    const uint32_t size = load_u32(check->record);
    if (size < CHECK_RECORD_HEADER_SIZE)
        return damaged(check, check->record_start, "there is no record where one is due", error);
    if (check->previous_start != 0 && load_u64(check->record + 8) != check->previous_start)
        return damaged(check, check->record_start, "a record does not follow on from the one before", error);
    check->may_end_switch = false;
    check->body_left = size - CHECK_RECORD_HEADER_SIZE;
    check->crc = 0;
    return check->body_left > 0 || end_record(check, error);
}

/* The take_ functions get bytes that lie within one page, and advance offset over those that they use. */

/* The common case, with no copy. It stops at a record that needs more, or that is faulty. */
static bool take_whole_records(SegmentCheck *check, const uint8_t *bytes, uint32_t size)
{
    const Scn base = check->id.start + check->offset;
    Scn previous = check->previous_start;
    uint32_t taken = 0;
    for (uint32_t at = -check->offset % RECORD_ALIGNMENT; at + CHECK_RECORD_HEADER_SIZE < size;) {
        const uint8_t *record = bytes + at;
        const uint32_t length = load_u32(record);
        if (length < CHECK_RECORD_HEADER_SIZE || length >= size - at || load_u64(record + 8) != previous ||
            is_xlog(record, SWITCH_OPCODE) || is_xlog(record, SHUTDOWN_CHECKPOINT_OPCODE) ||
            is_xlog(record, BACKUP_END_OPCODE) ||
            crc32c_of_record(record, length) != load_u32(record + RECORD_CRC_OFFSET))
            break;
        previous = base + at;
        taken = at + length;
        at = taken + -length % RECORD_ALIGNMENT;
    }
    if (taken == 0)
        return false;
    check->previous_start = previous;
    check->offset += taken;
    check->settled = check->offset;
    return true;
}

static bool take_record_bytes(SegmentCheck *check, const uint8_t *bytes, uint32_t size, Error *error)
{
    if (!in_record(check) && check->previous_start != 0 && take_whole_records(check, bytes, size))
        return true;
    if (check->header_size == CHECK_RECORD_HEADER_SIZE) {
        const uint32_t count = smaller(check->body_left, size);
        check->crc = crc32c(check->crc, bytes, count);
        check->offset += count;
        check->body_left -= count;
        return check->body_left > 0 || end_record(check, error);
    }
    if (!in_record(check)) {
        const uint32_t padding = smaller(-check->offset % RECORD_ALIGNMENT, size);
        check->offset += padding;
        check->record_start = check->id.start + check->offset;
        bytes += padding;
        size -= padding;
    }
    const uint32_t count = smaller(CHECK_RECORD_HEADER_SIZE - check->header_size, size);
    memcpy(check->record + check->header_size, bytes, count);
    check->offset += count;
    check->header_size += count;
    return check->header_size < CHECK_RECORD_HEADER_SIZE || begin_body(check, error);
}

static bool take_page_bytes(SegmentCheck *check, const uint8_t *bytes, uint32_t size, Error *error)
{
    const bool first = check->offset < SEGMENT_PAGE_SIZE;
    const uint32_t header_size = first ? SEGMENT_HEADER_SIZE : SHORT_PAGE_HEADER_SIZE;
    const uint32_t at = check->offset % SEGMENT_PAGE_SIZE;
    if (at >= header_size)
        return take_record_bytes(check, bytes, size, error);
    const uint32_t count = smaller(header_size - at, size);
    memcpy(check->page + at, bytes, count);
    check->offset += count;
    if (at + count < header_size)
        return true;
    return first ? check_first_page(check, error) : check_page(check, error);
}

bool segment_check_feed(SegmentCheck *check, const uint8_t *bytes, size_t size, Error *error)
{
    while (size > 0 && !check->closed) {
        const uint32_t before = check->offset;
        if (!take_page_bytes(check, bytes, smaller(SEGMENT_PAGE_SIZE - before % SEGMENT_PAGE_SIZE, size), error))
            return false;
        bytes += check->offset - before;
        size -= check->offset - before;
        check->closed |= check->offset == check->segment_size;
    }
    return true;
}
