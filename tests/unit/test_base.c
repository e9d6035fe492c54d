#include "common/base/crc32c.h"
#include "common/base/cursor.h"
#include "common/base/digits.h"
#include "common/base/map.h"
#include "tests/unit/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t crc_bit_by_bit(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t at = 0; at < size; at++) {
        crc ^= bytes[at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
    }
    return ~crc;
}

TEST(crc32c_is_right_at_every_length_alignment_and_split)
{
    uint8_t bytes[1100];
    unsigned seed = 1;
    for (size_t at = 0; at < sizeof bytes; at++)
        bytes[at] = (uint8_t)rand_r(&seed);
    assert_int_equal(crc32c(0, "123456789", 9), 0xE3069283);
    for (size_t size = 0; size < sizeof bytes - 8; size++) {
        const uint8_t *start = bytes + size % 8;
        assert_int_equal(crc32c(0, start, size), crc_bit_by_bit(start, size));
        assert_int_equal(crc32c(crc32c(0, start, size / 3), start + size / 3, size - size / 3),
                         crc_bit_by_bit(start, size));
    }
}

TEST(a_records_checksum_takes_its_header_last)
{
    uint8_t record[600], reordered[sizeof record];
    unsigned seed = 3;
    for (size_t at = 0; at < sizeof record; at++)
        record[at] = (uint8_t)rand_r(&seed);
    for (size_t size = 24; size <= sizeof record; size++) {
        memcpy(mempcpy(reordered, record + 24, size - 24), record, 20);
        assert_int_equal(crc32c_of_record(record, size), crc_bit_by_bit(reordered, size - 4));
    }
}

static void assert_printed_right(int64_t value)
{
    char wanted[DIGITS_MAX + 1];
    uint8_t text[DIGITS_MAX + 1];
    snprintf(wanted, sizeof wanted, "%" PRId64, value);
    *digits_put_signed(text, value) = '\0';
    assert_string_equal((const char *)text, wanted);
}

TEST(integers_print_right_at_every_length)
{
    for (int64_t value = -20000; value < 100020000; value += value < 20000 ? 1 : 997)
        assert_printed_right(value);
    for (size_t power = 0; power < 19; power++) {
        assert_printed_right((int64_t)POWERS_OF_TEN[power] - 1);
        assert_printed_right(-(int64_t)POWERS_OF_TEN[power]);
    }
    assert_printed_right(INT64_MIN);
    assert_printed_right(INT64_MAX);
}

TEST(a_map_agrees_with_an_array_through_random_changes)
{
    static char values[500];
    void *model[LENGTH_OF(values)] = {0};
    Map map = {0};
    unsigned seed = 2;
    for (int step = 0; step < 50000; step++) {
        const size_t key = (size_t)rand_r(&seed) % LENGTH_OF(model);
        void *value = rand_r(&seed) % 2 ? &values[key] : NULL;
        assert_ptr_equal(value ? map_put(&map, key << 32, value) : map_remove(&map, key << 32), model[key]);
        model[key] = value;
    }
    size_t count = 0;
    for (size_t key = 0; key < LENGTH_OF(model); key++) {
        assert_ptr_equal(map_get(&map, key << 32), model[key]);
        count += model[key] != NULL;
    }
    assert_int_equal(map.count, count);
    map_free(&map, NULL);
}

TEST(a_cursor_stays_overrun)
{
    Cursor cursor = {.next = (const uint8_t *)"\x01\x02\x03\x04\x05", .left = 5};
    assert_int_equal(cursor_u32(&cursor), 0x04030201);
    assert_null(cursor_take(&cursor, SIZE_MAX));
    assert_null(cursor_take(&cursor, 1));
    assert_true(cursor.overrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc32c_is_right_at_every_length_alignment_and_split),
        cmocka_unit_test(a_records_checksum_takes_its_header_last),
        cmocka_unit_test(integers_print_right_at_every_length),
        cmocka_unit_test(a_map_agrees_with_an_array_through_random_changes),
        cmocka_unit_test(a_cursor_stays_overrun),
    };
    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
