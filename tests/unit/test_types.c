/* What a server cannot be made to write. tests/integration/types compares sound values with a server's text. */
#include "common/base/calendar.h"
#include "dict/tuple/pglz.h"
#include "dict/tuple/row_plan.h"
#include "dict/types/outputs.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_types.h"

#include <stdlib.h>
#include <time.h>

#define BYTES(text) ((Datum){(const uint8_t *)(text), sizeof(text) - 1})

/* A record's tuple header for that many columns, with no nulls, and its byte of padding. */
#define TUPLE_OF(count) count "\0\0\0\x18\0"
/* The first two sample columns: 7, padding, and the dropped one. */
#define FIRST_COLUMNS "\7\0\0\0\0\0\0\0droppedX"
/* Of a value of 5 bytes, stored plain, with id 9. */
#define POINTER "\x01\x12\x09\0\0\0\x05\0\0\0\x09\0\0\0\0\0\0\0"

static Renderer *renderer;
static Buffer storage, out;
static ValueState value_state;

static bool render(const char *type_name, Datum payload, Error *error)
{
    const Type *type = sample_type(type_name);
    buffer_clear(&out);
    return renderer_datum(renderer, type, sample_datum(type, payload.bytes, payload.size, &storage), &out, &value_state,
                          error);
}

static bool fetch(void *chunks, uint32_t value_id, Datum *joined, Error *error)
{
    (void)error;
    assert_int_equal(value_id, 9);
    *joined = *(const Datum *)chunks;
    return true;
}

static bool render_row(Datum bytes, RowImage image, Datum chunks, Error *error)
{
    RowPlan *plan = row_plan_new(renderer, SAMPLE_ATTRIBUTES, SAMPLE_ATTRIBUTE_COUNT);
    Tuple tuple;
    buffer_clear(&out);
    const bool rendered = tuple_from_record(bytes.bytes, bytes.size, &tuple, error) &&
                          row_plan_render(plan, &tuple, image, &(ToastSource){fetch, &chunks}, &out, error);
    row_plan_free(plan);
    return rendered;
}

static void assert_output(Datum wanted)
{
    assert_int_equal(out.size, wanted.size);
    assert_memory_equal(out.data, wanted.bytes, wanted.size);
}

TEST(damaged_values_are_refused_by_type)
{
    const struct {
        const char *type;
        Datum payload;
    } cases[] = {
        {"int4", BYTES("\1\2")},
        {"text", BYTES("a\0b")},
        {"numeric", BYTES("\0\x80\x10\x27")},                                  /* a group of 10000 */
        {"date", BYTES("\xfe\xff\xff\x7f")},                                   /* past the last day */
        {"mood", BYTES("\x08\0\0\0")},                                         /* no such label */
        {"ints", BYTES("\7\0\0\0\0\0\0\0\x17\0\0\0")},                         /* seven dimensions */
        {"ints", BYTES("\1\0\0\0\0\0\0\0\x17\0\0\0\2\0\0\0\1\0\0\0\5\0\0\0")}, /* an element short */
        {"jsonb", BYTES("\xff\xff\xff\x4f")},                                  /* members that are not there */
        {"tsquery", BYTES("\1\0\0\0\2\2\0\0\0\0\0\0\0\0\0\0")},                /* its own operand */
        {"geometry", BYTES("\0\0\0\x40\7\0\0\0\xff\xff\xff\xff")},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_refused(render(cases[i].type, cases[i].payload, &error), ERROR_CORRUPT, cases[i].type);
}

TEST(an_unknown_type_keeps_its_bytes)
{
    assert_succeeds(render("unheard_of", BYTES("\0\xff"), &error));
    assert_int_equal(value_state, VALUE_UNDECODED);
    assert_output(BYTES("\0\xff"));
}

TEST(a_large_value_needs_all_its_chunks_or_none)
{
    const Datum row = BYTES(TUPLE_OF("\3") FIRST_COLUMNS POINTER);
    assert_succeeds(render_row(row, ROW_INSERTED, BYTES("hello"), &error));
    assert_output(BYTES("\0\1\0\0\0"
                        "7"
                        "\0\5\0\0\0"
                        "hello"
                        "\1\1"));
    assert_succeeds(render_row(row, ROW_UPDATED, (Datum){0}, &error));
    assert_output(BYTES("\0\1\0\0\0"
                        "7"
                        "\2\1\1"));
    assert_refused(render_row(row, ROW_INSERTED, (Datum){0}, &error), ERROR_CORRUPT,
                   "column \"body\": the log does not");
    assert_refused(render_row(row, ROW_UPDATED, BYTES("hell"), &error), ERROR_CORRUPT, "has 4 bytes in the log, not 5");
}

TEST(a_tuple_must_fit_its_table_exactly)
{
    const Datum misfits[] = {BYTES(TUPLE_OF("\6")), BYTES(TUPLE_OF("\1") "\7\0\0"), BYTES(TUPLE_OF("\1") "\7\0\0\0\0"),
                             BYTES(TUPLE_OF("\3") FIRST_COLUMNS "\x09"
                                                                "ab")};
    for (size_t i = 0; i < LENGTH_OF(misfits); i++)
        assert_refused(render_row(misfits[i], ROW_INSERTED, (Datum){0}, &error), ERROR_CORRUPT, "does not fit");
    assert_refused(render_row(BYTES("\1\0\0\0\x7f"), ROW_INSERTED, (Datum){0}, &error), ERROR_CORRUPT, "header");
}

TEST(pglz_repeats_its_output_and_stays_within_it)
{
    uint8_t text[9] = "";
    assert_true(pglz_expand((const uint8_t *)"\4ab\3\2", 5, text, 8));
    assert_string_equal(text, "abababab");
    assert_false(pglz_expand((const uint8_t *)"\4ab\3\3", 5, text, 8)); /* from before the start */
    assert_false(pglz_expand((const uint8_t *)"\4ab\3\2", 5, text, 7));
    assert_false(pglz_expand((const uint8_t *)"\4ab\3", 4, text, 8));
}

TEST(a_claim_of_a_gigabyte_takes_no_memory)
{
    Buffer scratch = {0};
    Datum payload;
    assert_refused(varlena_unpack(BYTES("\x26\0\0\0\xff\xff\xff\x3f\0"), &scratch, &payload, &error), ERROR_CORRUPT,
                   "compressed");
    assert_int_equal(scratch.capacity, 0);
}

TEST(every_float_reads_back_as_itself)
{
    for (uint64_t step = 0, bits = 1; step < 200000;
         step++, bits = bits * 6364136223846793005U + 1442695040888963407U) {
        buffer_clear(&out);
        float8_add(&out, bits);
        const double wide = strtod(buffer_text(&out), NULL);
        assert_true(load_u64(&wide) == bits || strcmp(buffer_text(&out), "NaN") == 0);
        buffer_clear(&out);
        float4_add(&out, (uint32_t)(bits >> 32));
        const float narrow = strtof(buffer_text(&out), NULL);
        assert_true(load_u32(&narrow) == bits >> 32 || strcmp(buffer_text(&out), "NaN") == 0);
    }
}

TEST(the_calendar_agrees_with_the_c_library)
{
    for (int64_t day = -2440588; day < 3000000; day += 13) {
        struct tm wanted;
        gmtime_r(&(time_t){day * 86400}, &wanted);
        const CalendarDate date = calendar_date(day);
        assert_true(date.year == wanted.tm_year + 1900 && (int)date.month == wanted.tm_mon + 1 &&
                    (int)date.day == wanted.tm_mday && calendar_days(date) == day);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_values_are_refused_by_type),
        cmocka_unit_test(an_unknown_type_keeps_its_bytes),
        cmocka_unit_test(a_large_value_needs_all_its_chunks_or_none),
        cmocka_unit_test(a_tuple_must_fit_its_table_exactly),
        cmocka_unit_test(pglz_repeats_its_output_and_stays_within_it),
        cmocka_unit_test(a_claim_of_a_gigabyte_takes_no_memory),
        cmocka_unit_test(every_float_reads_back_as_itself),
        cmocka_unit_test(the_calendar_agrees_with_the_c_library),
    };
    renderer = sample_renderer(ENCODING_UTF8);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    renderer_close(renderer);
    buffer_free(&storage);
    buffer_free(&out);
    return failures;
}
