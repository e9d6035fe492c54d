/* The log is read through a window that stays in the processor's cache. A record that lies in one page is used where
 * it is. One that crosses pages is joined in a buffer, which is kept while the rest of it has yet to arrive. */
#include "miner/wal/reader.h"

#include "common/base/buffer.h"
#include "common/base/crc32c.h"
#include "miner/wal/page.h"

#include <stdlib.h>

enum {
    WINDOW_SIZE = 32 * WAL_PAGE_SIZE,
    RECORD_ALIGNMENT = 8,
    RECORD_CRC_AT = 20,
    RECORD_MAX_SIZE = 0x3FFFFFFF, /* PostgreSQL cannot read a larger one back */
    KEPT_BUFFER_SIZE = 1024 * 1024,
    XLOG_SWITCH = 0x40,
};

typedef enum {
    STEP_DONE,
    STEP_MISSING, /* the source does not have the bytes yet */
    STEP_INVALID, /* they failed a check, which the error describes */
    STEP_FAILED,
} Step;

struct WalReader {
    LogSource source;
    LogIdentity identity;
    WalPosition position;
    Scn wanted;
    WalDamage damage;

    Scn window_start;
    LogChunk chunk;
    Scn checked_end; /* the window's bytes from the current record up to here have a checked page header */

    /* A record that crosses pages. */
    Buffer joined;
    uint32_t joined_total; /* 0 if none is being joined */
    Scn joined_next_page;

    WalRecord record;
    uint8_t window[WINDOW_SIZE];
};

WalReader *wal_reader_new(const LogSource *source, const LogIdentity *identity)
{
    WalReader *reader = memory_zeroed(1, sizeof *reader);
    reader->source = *source;
    reader->identity = *identity;
    return reader;
}

void wal_reader_free(WalReader *reader)
{
    if (reader)
        buffer_free(&reader->joined);
    free(reader);
}

void wal_reader_seek(WalReader *reader, WalPosition position)
{
    reader->position = position;
    reader->chunk.size = 0;
    reader->checked_end = 0;
    reader->joined_total = 0;
}

WalPosition wal_reader_position(const WalReader *reader)
{
    return reader->position;
}

Scn wal_reader_next_start(const WalReader *reader)
{
    const Scn next = reader->position.next;
    return next % WAL_PAGE_SIZE ? next : next + wal_page_header_size(next, reader->identity.segment_size);
}

Scn wal_reader_wanted(const WalReader *reader)
{
    return reader->wanted;
}

const WalDamage *wal_reader_damage(const WalReader *reader)
{
    return reader->damage.last ? &reader->damage : NULL;
}

static Scn page_of(Scn scn)
{
    return scn - scn % WAL_PAGE_SIZE;
}

static Scn round_up(Scn scn, uint32_t power_of_two)
{
    return (scn + power_of_two - 1) & ~(Scn)(power_of_two - 1);
}

static const uint8_t *window_at(const WalReader *reader, Scn scn)
{
    return reader->window + (scn - reader->window_start);
}

static Step invalid(WalReader *reader, Scn first, Scn last)
{
    reader->damage = (WalDamage){.timeline = reader->chunk.timeline, .first = first, .last = last};
    return STEP_INVALID;
}

/* Brings the first `size` bytes of a page into the window. */
static Step load(WalReader *reader, Scn page, size_t size, Error *error)
{
    if (page >= reader->window_start && page + size <= reader->window_start + reader->chunk.size)
        return STEP_DONE;
    const uint64_t in_segment = round_up(page + 1, reader->identity.segment_size) - page;
    reader->window_start = page;
    reader->checked_end = 0;
    reader->chunk = (LogChunk){0};
    if (!reader->source.read(reader->source.context, page, reader->window,
                             in_segment < WINDOW_SIZE ? in_segment : WINDOW_SIZE, &reader->chunk, error))
        return STEP_FAILED;
    if (reader->chunk.size >= size)
        return STEP_DONE;
    reader->wanted = page + reader->chunk.size;
    if (reader->chunk.live || reader->chunk.size == 0)
        return STEP_MISSING;
    error_set(error, ERROR_CORRUPT, NULL, "the file ends there");
    return invalid(reader, reader->wanted, reader->wanted);
}

static Step open_page(WalReader *reader, Scn scn, WalPage *page, Error *error)
{
    const Step step = load(reader, scn, wal_page_header_size(scn, reader->identity.segment_size), error);
    if (step != STEP_DONE)
        return step;
    if (!wal_page_check(window_at(reader, scn), scn, reader->chunk.timeline, &reader->identity, &reader->record.version,
                        page, error))
        return error->kind == ERROR_CORRUPT ? invalid(reader, scn, scn) : STEP_FAILED;
    const size_t present = reader->window_start + reader->chunk.size - scn;
    reader->checked_end = scn + (present < WAL_PAGE_SIZE ? present : WAL_PAGE_SIZE);
    return STEP_DONE;
}

/* Makes the bytes from scn to end, which lie in one page, readable in the window. */
static Step reach(WalReader *reader, Scn scn, Scn end, Error *error)
{
    if (end <= reader->checked_end)
        return STEP_DONE;
    WalPage page;
    const Step step = load(reader, page_of(scn), end - page_of(scn), error);
    return step == STEP_DONE ? open_page(reader, page_of(scn), &page, error) : step;
}

static inline Step accept_record(WalReader *reader, const uint8_t *bytes, uint32_t size, Scn end, Error *error)
{
    WalRecord *record = &reader->record;
    if (crc32c_of_record(bytes, size) != load_u32(bytes + RECORD_CRC_AT)) {
        error_set(error, ERROR_CORRUPT, NULL, "the record's checksum is wrong");
        return invalid(reader, record->scn, end - 1);
    }
    const Scn previous = load_u64(bytes + 8);
    if (reader->position.previous ? previous != reader->position.previous : previous >= record->scn) {
        error_set(error, ERROR_CORRUPT, NULL, "the record follows one at %s, not %s", scn_text(previous).text,
                  scn_text(reader->position.previous).text);
        return invalid(reader, record->scn, record->scn);
    }
    record->bytes = (WalBytes){.data = bytes, .size = size};
    if (!wal_record_parse(record, error))
        return STEP_FAILED;
    const bool switches = record->manager == RMGR_XLOG && (record->info & WAL_OPCODE_MASK) == XLOG_SWITCH;
    reader->position.next = round_up(end, switches ? reader->identity.segment_size : RECORD_ALIGNMENT);
    reader->position.previous = record->scn;
    return STEP_DONE;
}

/* Adds pages to the joined record until it is whole. *overwritten says that it never will be. */
static Step join_pages(WalReader *reader, bool *overwritten, Error *error)
{
    for (;; reader->joined_next_page += WAL_PAGE_SIZE) {
        const Scn scn = reader->joined_next_page;
        const size_t remaining = reader->joined_total - reader->joined.size;
        WalPage page;
        Step step = open_page(reader, scn, &page, error);
        if (step != STEP_DONE)
            return step;
        if (page.flags & WAL_PAGE_OVERWRITES) {
            *overwritten = true;
            reader->joined_total = 0;
            reader->position.next = scn;
            return STEP_DONE;
        }
        if (!(page.flags & WAL_PAGE_CONTINUES) || page.remaining != remaining) {
            error_set(error, ERROR_CORRUPT, NULL, "the page at %s does not continue the record", scn_text(scn).text);
            return invalid(reader, reader->record.scn, scn);
        }
        const Scn start = scn + wal_page_header_size(scn, reader->identity.segment_size);
        const Scn end = start + remaining < scn + WAL_PAGE_SIZE ? start + remaining : scn + WAL_PAGE_SIZE;
        if ((step = reach(reader, start, end, error)) != STEP_DONE)
            return step;
        buffer_add(&reader->joined, window_at(reader, start), end - start);
        if (reader->joined.size == reader->joined_total) {
            reader->joined_total = 0;
            return accept_record(reader, reader->joined.data, (uint32_t)reader->joined.size, end, error);
        }
    }
}

static Step check_page_starts_record(WalReader *reader, Scn scn, Error *error)
{
    WalPage page;
    const Step step = open_page(reader, scn, &page, error);
    if (step != STEP_DONE || !(page.flags & WAL_PAGE_CONTINUES))
        return step;
    error_set(error, ERROR_CORRUPT, NULL, "the page continues a record that the page before it does not begin");
    return invalid(reader, scn, scn);
}

/* Reads a record that lies in one page, or begins to join a longer one. */
static Step begin_record(WalReader *reader, Error *error)
{
    const Scn start = wal_reader_next_start(reader);
    Step step = start == reader->position.next ? STEP_DONE : check_page_starts_record(reader, page_of(start), error);
    if (step != STEP_DONE || (step = reach(reader, start, start + sizeof(uint32_t), error)) != STEP_DONE)
        return step;
    const uint32_t size = load_u32(window_at(reader, start));
    if (size < WAL_RECORD_HEADER_SIZE || size > RECORD_MAX_SIZE) {
        error_set(error, ERROR_CORRUPT, NULL, "the record's length is %u", size);
        return invalid(reader, start, start);
    }
    const Scn page_end = page_of(start) + WAL_PAGE_SIZE;
    const Scn end = start + size < page_end ? start + size : page_end;
    if ((step = reach(reader, start, end, error)) != STEP_DONE)
        return step;
    reader->record.scn = start;
    if (end - start == size)
        return accept_record(reader, window_at(reader, start), size, end, error);
    buffer_clear(&reader->joined);
    buffer_add(&reader->joined, window_at(reader, start), end - start);
    reader->joined_total = size;
    reader->joined_next_page = page_end;
    return STEP_DONE;
}

static Step read_record(WalReader *reader, Error *error)
{
    Step step = STEP_DONE;
    if (!reader->record.version) {
        /* Only a segment's first page says whose log this is, and with what page size. */
        WalPage page;
        step = open_page(reader, segment_start(reader->position.next, reader->identity.segment_size), &page, error);
        reader->checked_end = 0;
    }
    for (bool again = true; again && step == STEP_DONE;) {
        again = false;
        if (reader->joined_total == 0)
            step = begin_record(reader, error);
        if (step == STEP_DONE && reader->joined_total > 0)
            step = join_pages(reader, &again, error);
    }
    return step;
}

static bool report_damage(const WalReader *reader, Error *error)
{
    const WalDamage *damage = &reader->damage;
    const uint32_t segment_size = reader->identity.segment_size;
    const SegmentName first = segment_name(damage->timeline, damage->first, segment_size);
    const SegmentName last = segment_name(damage->timeline, damage->last, segment_size);
    if (strcmp(first.text, last.text) == 0)
        error_prefix(error, "log %s is damaged at %s", first.text, scn_text(damage->first).text);
    else
        error_prefix(error, "a log from %s to %s is damaged, at or after %s", first.text, last.text,
                     scn_text(damage->first).text);
    return error_hint(error, "Replace the file with a good copy from the archive, a backup or a standby.");
}

/* Nearly every record lies wholly in the page of the one before. False leaves it, and any fault, to read_record(). */
static inline bool read_in_checked_page(WalReader *reader, Error *error)
{
    const Scn start = reader->position.next;
    if (start + WAL_RECORD_HEADER_SIZE > reader->checked_end || start < reader->window_start ||
        start % WAL_PAGE_SIZE == 0 || reader->joined_total > 0)
        return false;
    const uint8_t *bytes = window_at(reader, start);
    const uint32_t size = load_u32(bytes);
    if (size < WAL_RECORD_HEADER_SIZE || start + size > reader->checked_end)
        return false;
    reader->record.scn = start;
    return accept_record(reader, bytes, size, start + size, error) == STEP_DONE;
}

bool wal_reader_next(WalReader *reader, const WalRecord **record, Error *error)
{
    if (read_in_checked_page(reader, error)) {
        *record = &reader->record;
        return true;
    }
    if (reader->joined.capacity > KEPT_BUFFER_SIZE && reader->joined_total == 0)
        buffer_free(&reader->joined);
    Step step = read_record(reader, error);
    if (step == STEP_INVALID && reader->chunk.live) {
        /* The window may be older than the file. */
        wal_reader_seek(reader, reader->position);
        step = read_record(reader, error);
    }
    *record = step == STEP_DONE ? &reader->record : NULL;
    if (step == STEP_INVALID && !reader->chunk.live)
        return report_damage(reader, error);
    if (step == STEP_INVALID) {
        reader->wanted = reader->damage.last;
        wal_reader_seek(reader, reader->position);
    }
    reader->damage.last = 0;
    if (step == STEP_FAILED)
        return false;
    error->kind = 0; /* a check that the end of a live file failed is no error */
    return true;
}
