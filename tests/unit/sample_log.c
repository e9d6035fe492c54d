#include "tests/unit/sample_log.h"

#include "common/base/crc32c.h"
#include "miner/wal/page.h"

enum {
    MAGIC = 0xD110,
    ID_LONG_MAIN_DATA = 254,
};

const LogIdentity SAMPLE_IDENTITY = {.system_id = 42, .segment_size = SAMPLE_SEGMENT_SIZE};

static void add_page_header(Buffer *bytes, size_t remaining)
{
    const Scn address = SAMPLE_START + bytes->size;
    const bool is_long = address % SAMPLE_SEGMENT_SIZE == 0;
    buffer_add_u16(bytes, MAGIC);
    buffer_add_u16(bytes, (is_long ? WAL_PAGE_IS_LONG : 0) | (remaining > 0 ? WAL_PAGE_CONTINUES : 0));
    buffer_add_u32(bytes, 1);
    buffer_add_u64(bytes, address);
    buffer_add_u64(bytes, remaining);
    if (is_long) {
        buffer_add_u64(bytes, SAMPLE_IDENTITY.system_id);
        buffer_add_u32(bytes, SAMPLE_SEGMENT_SIZE);
        buffer_add_u32(bytes, WAL_PAGE_SIZE);
    }
}

static void add_across_pages(Buffer *bytes, const uint8_t *next, size_t left)
{
    while (left > 0) {
        if (bytes->size % WAL_PAGE_SIZE == 0)
            add_page_header(bytes, left);
        const size_t room = WAL_PAGE_SIZE - bytes->size % WAL_PAGE_SIZE;
        const size_t part = left < room ? left : room;
        buffer_add(bytes, next, part);
        next += part;
        left -= part;
    }
}

Scn sample_log_add(SampleLog *log, uint8_t manager, uint8_t info, uint32_t xid, const void *body, size_t size)
{
    while (log->bytes.size % 8 != 0)
        buffer_add_u8(&log->bytes, 0);
    if (log->bytes.size % WAL_PAGE_SIZE == 0)
        add_page_header(&log->bytes, 0);
    Buffer record = {0};
    buffer_add_u32(&record, (uint32_t)(WAL_RECORD_HEADER_SIZE + size));
    buffer_add_u32(&record, xid);
    buffer_add_u64(&record, log->previous);
    buffer_add_u32(&record, info | (uint32_t)manager << 8);
    buffer_add_u32(&record, crc32c(crc32c(0, body, size), record.data, record.size));
    buffer_add(&record, body, size);
    log->previous = SAMPLE_START + log->bytes.size;
    add_across_pages(&log->bytes, record.data, record.size);
    buffer_free(&record);
    return log->previous;
}

Scn sample_log_add_data(SampleLog *log, uint8_t manager, uint8_t info, uint32_t xid, const void *data, size_t size)
{
    Buffer body = {0};
    buffer_add_u8(&body, ID_LONG_MAIN_DATA);
    buffer_add_u32(&body, (uint32_t)size);
    buffer_add(&body, data, size);
    const Scn scn = sample_log_add(log, manager, info, xid, body.data, body.size);
    buffer_free(&body);
    return scn;
}

static bool read_sample(void *context, Scn position, uint8_t *bytes, size_t size, LogChunk *chunk, Error *error)
{
    (void)error;
    const SampleLog *log = context;
    const size_t arrived = log->bytes.size - log->hidden;
    const size_t at = position - SAMPLE_START;
    const size_t present = at < arrived ? arrived - at : 0;
    *chunk = (LogChunk){.size = present < size ? present : size, .timeline = 1, .live = !log->is_finished};
    if (chunk->size > 0)
        memcpy(bytes, log->bytes.data + at, chunk->size);
    return true;
}

static LogSource sample_log_source(SampleLog *log)
{
    return (LogSource){.read = read_sample, .context = log};
}

WalReader *sample_log_reader(SampleLog *log)
{
    const LogSource source = sample_log_source(log);
    WalReader *reader = wal_reader_new(&source, &SAMPLE_IDENTITY);
    wal_reader_seek(reader, (WalPosition){.next = SAMPLE_START});
    return reader;
}
