#include "common/base/clock.h"
#include "common/base/scn.h"
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "tests/unit/check.h"

#include <stdlib.h>
#include <time.h>

TEST(sizes_and_durations_are_read_with_their_units)
{
    uint64_t bytes;
    int64_t ms;
    assert_true(text_parse_size("1.5 gb", &bytes));
    assert_int_equal(bytes, 1536 * 1024 * 1024);
    assert_true(text_parse_duration("10min", &ms));
    assert_int_equal(ms, 600000);
    assert_true(text_parse_duration("off", &ms));
    assert_int_equal(ms, 0);
}

TEST(malformed_and_huge_numbers_are_refused)
{
    static const char *const BAD[] = {"", "-1MB", "MB", "1XB", "1e9", "nan", "99999999999999999999999", "9999999999TB"};
    uint64_t number;
    int64_t ms;
    for (size_t at = 0; at < LENGTH_OF(BAD); at++) {
        assert_false(text_parse_size(BAD[at], &number));
        assert_false(text_parse_duration(BAD[at], &ms));
        assert_false(text_parse_u64(BAD[at], &number));
    }
}

TEST(an_scn_is_written_as_postgres_writes_it)
{
    static const char *const BAD[] = {"", "16B3748", "0/", "/1", "0/1/2", "0/100000000", "0/1 ", "-1/0", "0x1/0"};
    Scn scn;
    assert_true(scn_parse("1a/16b3748", &scn));
    assert_int_equal(scn, 0x1A016B3748);
    assert_string_equal(scn_text(scn).text, "1A/16B3748");
    for (size_t at = 0; at < LENGTH_OF(BAD); at++)
        assert_false(scn_parse(BAD[at], &scn));
}

TEST(segment_names_follow_the_segment_size)
{
    uint32_t timeline;
    Scn start;
    assert_string_equal(segment_name(3, 0x2FF123456, 16 << 20).text, "0000000300000002000000FF");
    assert_string_equal(segment_name(3, 0x2FF123456, 1 << 20).text, "000000030000000200000FF1");
    assert_true(segment_name_parse("000000030000000200000FF1.partial", 1 << 20, &timeline, &start));
    assert_int_equal(timeline, 3);
    assert_int_equal(start, 0x2FF100000);
    assert_false(segment_name_parse("000000030000000200000FF1", 16 << 20, &timeline, &start));
}

static void assert_time(const char *typed, const char *utc)
{
    Timestamp time;
    assert_succeeds(timestamp_parse(typed, &time, &error));
    assert_string_equal(timestamp_text(time).text, utc);
}

TEST(a_time_is_local_unless_it_names_a_zone)
{
    Timestamp time;
    setenv("TZ", "EST5", true);
    tzset();
    assert_time("2026-01-05 14:05", "2026-01-05T19:05:00.000000Z");
    assert_time("2026-01-05T14:05:06.12Z", "2026-01-05T14:05:06.120000Z");
    assert_time("2026-01-05 14:05:06+05:45", "2026-01-05T08:20:06.000000Z");
    assert_refused(timestamp_parse("2026-02-30 14:05", &time, &error), ERROR_CONFIG, "2026-02-30");
    assert_refused(timestamp_parse("teatime", &time, &error), ERROR_CONFIG, "teatime");
}

TEST(only_well_formed_utf8_is_valid)
{
    static const char *const BAD[] = {"\x80",         "\xC0\xAF",         "\xE0\x80\xAF",
                                      "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"};
    assert_true(utf8_is_valid("a\xC3\xA9\xE2\x82\xAC\xF4\x8F\xBF\xBF", 10));
    for (size_t at = 0; at < LENGTH_OF(BAD); at++)
        assert_false(utf8_is_valid(BAD[at], strlen(BAD[at])));
}

TEST(a_name_cannot_steer_a_terminal)
{
    Buffer out = {0};
    text_add_printable(&out, "a\033[2J\n\xFF\xC3\xA9");
    assert_string_equal(buffer_text(&out), "a\\x1b[2J\\x0a\\xff\xC3\xA9");
    buffer_free(&out);
}

TEST(names_and_values_stay_data_in_sql)
{
    Buffer out = {0};
    sql_format(&out, "%I = %L or %L %%", "a\"b", "it's", NULL);
    assert_string_equal(buffer_text(&out), "\"a\"\"b\" = 'it''s' or NULL %");
    buffer_clear(&out);
    sql_add_copy_field(&out, "a\tb\\\n", 5);
    assert_string_equal(buffer_text(&out), "a\\tb\\\\\\n");
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_durations_are_read_with_their_units),
        cmocka_unit_test(malformed_and_huge_numbers_are_refused),
        cmocka_unit_test(an_scn_is_written_as_postgres_writes_it),
        cmocka_unit_test(segment_names_follow_the_segment_size),
        cmocka_unit_test(a_time_is_local_unless_it_names_a_zone),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(a_name_cannot_steer_a_terminal),
        cmocka_unit_test(names_and_values_stay_data_in_sql),
    };
    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
