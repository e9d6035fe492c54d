#include "apply/postgres/write/binary.h"
#include "tests/unit/check.h"

#include <stdlib.h>

/* The form in hexadecimal, or "declined". The text has its exact size, so that a sanitizer sees any step past it. */
static void assert_form(const char *type, const char *text, const char *wanted)
{
    Buffer form = {0};
    Buffer hex = {0};
    char *exact = memory_copy(text, strlen(text));
    const bool made = binary_form_of(type)(&form, exact, strlen(text));
    for (size_t at = 0; at < form.size; at++)
        buffer_format(&hex, "%02x", form.data[at]);
    assert_string_equal(made ? buffer_text(&hex) : "declined", wanted);
    free(exact);
    buffer_free(&form);
    buffer_free(&hex);
}

TEST(forms_are_what_the_server_sends)
{
    assert_form("smallint", "-32767", "8001");
    assert_form("bigint", "9223372036854775807", "7fffffffffffffff");
    assert_form("numeric", "-12345.678", "0003000140000003000109291a7c");
    assert_form("double precision", "-0", "8000000000000000");
    assert_form("date", "2024-02-29", "00002279");
    assert_form("date", "1999-12-31", "ffffffff");
    assert_form("timestamp with time zone", "2000-01-01 00:00:01.5+00", "000000000016e360");
    assert_form("bytea", "\\x00ff", "00ff");
    assert_form("jsonb", "1", "0131");
}

/* The target's column may have another type than the source's, so any text can arrive. */
TEST(anything_unusual_is_left_to_the_server)
{
    static const char *const CASES[][2] = {
        {"smallint", "32768"},
        {"integer", ""},
        {"integer", "-"},
        {"integer", "1.5"},
        {"bigint", "9223372036854775808"},
        {"bigint", "99999999999999999999"},
        {"boolean", "true"},
        {"numeric", "NaN"},
        {"numeric", "1."},
        {"numeric", "1e+20"},
        {"real", "1e+300"},
        {"double precision", "0x10"},
        {"date", "2023-02-29"},
        {"date", "0044-03-15 BC"},
        {"date", "infinity"},
        {"timestamp without time zone", "2000-01-01 00:00:00+00"},
        {"timestamp without time zone", "2000-01-01 00:00:00."},
        {"timestamp with time zone", "2000-01-01 00:00:00"},
        {"timestamp with time zone", "2000-01-01 24:00:00+00"},
        {"bytea", "\\x0"},
        {"bytea", "text"},
        {"uuid", "zzzzzzzz-0000-0000-0000-000000000000"},
    };
    for (size_t at = 0; at < LENGTH_OF(CASES); at++)
        assert_form(CASES[at][0], CASES[at][1], "declined");
    assert_null(binary_form_of("interval"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forms_are_what_the_server_sends),
        cmocka_unit_test(anything_unusual_is_left_to_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
