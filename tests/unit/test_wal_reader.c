#include "miner/wal/outcome.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_log.h"

enum {
    RECORD_COUNT = 60,
    LARGEST = 2 * SAMPLE_SEGMENT_SIZE,
    ANY_MANAGER = 99,
};

static uint8_t pattern[LARGEST + RECORD_COUNT];

static size_t size_of_record(size_t index)
{
    return index == RECORD_COUNT / 2 ? LARGEST : 1 + index * index * 37 % 3001;
}

static void write_records(SampleLog *log, Scn scns[RECORD_COUNT])
{
    for (size_t at = 0; at < sizeof pattern; at++)
        pattern[at] = (uint8_t)(at * 7 + at / 251);
    for (uint32_t at = 0; at < RECORD_COUNT; at++)
        scns[at] = sample_log_add_data(log, ANY_MANAGER, 0, at, pattern + at, size_of_record(at));
}

/* Reads on from *count for as long as there are records, each of which must be the one that was written. */
static bool read_records(WalReader *reader, const Scn scns[RECORD_COUNT], size_t *count, Error *error)
{
    for (const WalRecord *record;; (*count)++) {
        if (!wal_reader_next(reader, &record, error))
            return false;
        if (!record)
            return true;
        assert_int_equal(record->xid, *count);
        assert_int_equal(record->scn, scns[*count]);
        assert_int_equal(record->main.size, size_of_record(*count));
        assert_true(memcmp(record->main.data, pattern + *count, record->main.size) == 0);
    }
}

TEST(a_live_log_may_end_at_any_byte)
{
    SampleLog log = {0};
    Scn scns[RECORD_COUNT];
    write_records(&log, scns);
    WalReader *reader = sample_log_reader(&log);
    size_t count = 0;
    for (log.hidden = log.bytes.size; log.hidden > 0; log.hidden--) {
        assert_succeeds(read_records(reader, scns, &count, &error));
        assert_in_range(wal_reader_wanted(reader), SAMPLE_START + log.bytes.size - log.hidden, SCN_MAX);
    }
    assert_int_equal(count, RECORD_COUNT - 1);
    assert_succeeds(read_records(reader, scns, &count, &error));
    assert_int_equal(count, RECORD_COUNT);
    wal_reader_free(reader);
    buffer_free(&log.bytes);
}

TEST(a_record_header_may_be_split_between_pages)
{
    for (size_t left = 0; left <= WAL_RECORD_HEADER_SIZE; left += 8) {
        SampleLog log = {0};
        sample_log_add_data(&log, ANY_MANAGER, 0, 1, pattern, WAL_PAGE_SIZE - 40 - WAL_RECORD_HEADER_SIZE - 5 - left);
        const Scn second = sample_log_add_data(&log, ANY_MANAGER, 0, 2, "abc", 3);
        WalReader *reader = sample_log_reader(&log);
        const WalRecord *record;
        assert_succeeds(wal_reader_next(reader, &record, &error));
        assert_int_equal(wal_reader_next_start(reader), second);
        assert_succeeds(wal_reader_next(reader, &record, &error));
        assert_memory_equal(record->main.data, "abc", 3);
        wal_reader_free(reader);
        buffer_free(&log.bytes);
    }
}

/* Padding is the only thing that no check covers, and a change there spoils no record. */
TEST(a_changed_byte_never_gives_a_wrong_record)
{
    SampleLog log = {0};
    Scn scns[RECORD_COUNT];
    write_records(&log, scns);
    sample_log_add_data(&log, ANY_MANAGER, 0, 0, pattern, LARGEST);
    log.hidden = log.bytes.size % SAMPLE_SEGMENT_SIZE;
    log.is_finished = true;
    for (size_t at = 2; at < scns[RECORD_COUNT - 1] - SAMPLE_START; at += at % WAL_PAGE_SIZE < 64 ? 1 : 61) {
        log.bytes.data[at] ^= 0x10;
        WalReader *reader = sample_log_reader(&log);
        size_t count = 0;
        Error error;
        if (read_records(reader, scns, &count, &error)) {
            assert_int_equal(count, RECORD_COUNT);
        } else {
            assert_contains(error.message, "is damaged");
            assert_in_range(segment_start(SAMPLE_START + at, SAMPLE_SEGMENT_SIZE),
                            segment_start(wal_reader_damage(reader)->first, SAMPLE_SEGMENT_SIZE),
                            wal_reader_damage(reader)->last);
        }
        wal_reader_free(reader);
        log.bytes.data[at] ^= 0x10;
    }
    buffer_free(&log.bytes);
}

TEST(a_torn_end_of_a_live_log_is_read_again)
{
    SampleLog log = {0};
    Scn scns[RECORD_COUNT];
    write_records(&log, scns);
    WalReader *reader = sample_log_reader(&log);
    size_t count = 0;
    log.bytes.data[log.bytes.size - 1] ^= 1;
    assert_succeeds(read_records(reader, scns, &count, &error));
    assert_int_equal(count, RECORD_COUNT - 1);
    log.bytes.data[log.bytes.size - 1] ^= 1;
    assert_succeeds(read_records(reader, scns, &count, &error));
    assert_int_equal(count, RECORD_COUNT);
    wal_reader_free(reader);
    buffer_free(&log.bytes);
}

static bool decode_commit(uint32_t xid, const uint32_t *fields, size_t size, WalOutcome *outcome, Error *error)
{
    const WalRecord record = {
        .version = wal_version_of_magic(0xD110),
        .xid = xid,
        .info = 0x80,
        .main = {(const uint8_t *)fields, (uint32_t)size},
    };
    return wal_outcome_decode(&record, outcome, error);
}

TEST(a_commit_lists_its_subtransactions_in_order_across_a_wraparound)
{
    /* The time, which parts follow, and the list. */
    uint32_t fields[] = {0, 0, 0x2, 2, UINT32_MAX, 3};
    WalOutcome outcome;
    assert_succeeds(decode_commit(UINT32_MAX - 1, fields, sizeof fields, &outcome, &error));
    assert_int_equal(wal_outcome_subxid(&outcome, 1), 3);
    assert_refused(decode_commit(2, fields, sizeof fields, &outcome, &error), ERROR_CORRUPT, "malformed");
    fields[3] = 0x40000001;
    assert_refused(decode_commit(UINT32_MAX - 1, fields, sizeof fields, &outcome, &error), ERROR_CORRUPT, "malformed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_log_may_end_at_any_byte),
        cmocka_unit_test(a_record_header_may_be_split_between_pages),
        cmocka_unit_test(a_changed_byte_never_gives_a_wrong_record),
        cmocka_unit_test(a_torn_end_of_a_live_log_is_read_again),
        cmocka_unit_test(a_commit_lists_its_subtransactions_in_order_across_a_wraparound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
