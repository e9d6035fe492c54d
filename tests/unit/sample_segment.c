#include "tests/unit/sample_segment.h"

#include "common/base/crc32c.h"

enum {
    PAGE_MAGIC = 0xD110,
    CONTINUES = 1,
    LONG_HEADER = 2,
    RECORD_HEADER_SIZE = 24,
    CRC_OFFSET = 20,
    SWITCH_OPCODE = 0x40,
};

static void start_page_if_due(SampleSegment *segment, size_t continued)
{
    Buffer *out = &segment->bytes;
    const size_t offset = out->size;
    if (offset % SEGMENT_PAGE_SIZE != 0)
        return;
    buffer_add_u16(out, PAGE_MAGIC);
    buffer_add_u16(out, (offset == 0 ? LONG_HEADER : 0) | (continued > 0 ? CONTINUES : 0));
    buffer_add_u32(out, segment->id.timeline);
    buffer_add_u64(out, segment->id.start + offset);
    buffer_add_u64(out, continued);
    if (offset > 0)
        return;
    buffer_add_u64(out, SAMPLE_SYSTEM_ID);
    buffer_add_u32(out, SEGMENT_SIZE_MIN);
    buffer_add_u32(out, SEGMENT_PAGE_SIZE);
}

static void add_record(SampleSegment *segment, uint8_t opcode, size_t size, uint8_t filler)
{
    Buffer record = {0};
    buffer_add_u64(&record, RECORD_HEADER_SIZE + size);
    buffer_add_u64(&record, segment->previous);
    buffer_add_u64(&record, opcode);
    memset(buffer_reserve(&record, size), filler, size);
    buffer_set_u32(&record, CRC_OFFSET, crc32c(crc32c(0, record.data + record.size, size), record.data, CRC_OFFSET));
    record.size += size;

    while (segment->bytes.size % sizeof(uint64_t) != 0)
        buffer_add_u8(&segment->bytes, 0);
    for (size_t at = 0; at < record.size && segment->bytes.size < SEGMENT_SIZE_MIN; at++) {
        start_page_if_due(segment, at > 0 ? record.size - at : 0);
        if (at == 0)
            segment->previous = segment->id.start + segment->bytes.size;
        buffer_add_u8(&segment->bytes, record.data[at]);
    }
    buffer_free(&record);
}

void sample_segment_add(SampleSegment *segment, size_t size, uint8_t filler)
{
    add_record(segment, 0, size, filler);
}

void sample_segment_switch(SampleSegment *segment)
{
    add_record(segment, SWITCH_OPCODE, 0, 0);
}
