/* What the formats do with entries that a real log rarely gives. tests/integration/readers has the rest. */
#include "apply/format/format.h"
#include "common/base/text.h"
#include "common/io/file.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_entries.h"

#include <stdlib.h>

typedef struct {
    Arena arena;
    File file;
    Printer *printer;
    const Table *table;
    Transaction transaction;
} Run;

static int set_up(void **state)
{
    Run *run = memory_zeroed(1, sizeof *run);
    assert_succeeds(file_open_scratch(&run->file, NULL, &error) &&
                    printer_open(*state, run->file.descriptor, NULL, &run->printer, &error));
    run->table = sample_table(100, 'd', "public.t id:integer:key body:public.odd");
    *state = run;
    return 0;
}

static int tear_down(void **state)
{
    Run *run = *state;
    printer_close(run->printer);
    table_release(run->table);
    file_close(&run->file);
    arena_free(&run->arena);
    free(run);
    return 0;
}

static void add_plain(Run *run, EntryKind kind)
{
    assert_succeeds(printer_add(run->printer, &(Entry){.kind = kind, .transaction = &run->transaction}, &error));
}

static void begin(Run *run, Scn commit_scn)
{
    run->transaction = sample_transaction(commit_scn);
    add_plain(run, ENTRY_BEGIN);
}

static bool insert(Run *run, const char *row, Error *error)
{
    const Entry entry = sample_change(&run->arena, &run->transaction, run->table, NULL, row);
    return printer_add(run->printer, &entry, error);
}

static const char *printed(Run *run)
{
    uint64_t size = 0;
    assert_succeeds(printer_flush(run->printer, &error) && file_size(&run->file, &size, &error));
    char *text = arena_zeroed(&run->arena, size + 1, 1);
    assert_succeeds(file_read_exact(&run->file, text, size, 0, &error));
    return text;
}

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST(a_value_with_no_text_stops_after_the_whole_transactions)
{
    Run *run = *state;
    begin(run, 10);
    assert_succeeds(insert(run, "1|first", &error));
    add_plain(run, ENTRY_COMMIT);
    begin(run, 20);
    assert_succeeds(insert(run, "2|second", &error));
    assert_refused(insert(run, "3|UNDECODED", &error), ERROR_UNSUPPORTED, "type public.odd in column \"body\"");
    assert_contains(printed(run), "first");
    assert_null(strstr(printed(run), "second"));
}

TEST(the_last_line_is_marked_however_long_it_is)
{
    Run *run = *state;
    const char *row = arena_format(&run->arena, "1|%200000s", "");
    begin(run, 10);
    for (int i = 0; i < 3; i++)
        assert_succeeds(insert(run, row, &error));
    add_plain(run, ENTRY_COMMIT);
    assert_int_equal(count_of(printed(run), "\"last\":false,"), 2);
    assert_contains(printed(run), "\"seq\":3,\"last\":true,\"database\"");
    assert_true(text_ends_with(printed(run), " \"}}\n"));
}

TEST(an_epoch_and_a_tag_are_shown)
{
    Run *run = *state;
    run->transaction = sample_transaction(16);
    run->transaction.xid = UINT64_C(2) << 32 | 7;
    run->transaction.tag = "we\"st";
    add_plain(run, ENTRY_BEGIN);
    assert_succeeds(insert(run, "ABSENT|ABSENT", &error));
    add_plain(run, ENTRY_COMMIT);
    assert_string_equal(printed(run),
                        "{\"op\":\"insert\",\"scn\":\"0/F\",\"commit_scn\":\"0/10\","
                        "\"commit_time\":\"1970-01-01T00:00:16.000000Z\",\"xid\":7,\"xid_epoch\":2,\"timeline\":1,"
                        "\"seq\":1,\"last\":true,\"tag\":\"we\\\"st\",\"database\":\"app\",\"schema\":\"public\","
                        "\"table\":\"t\",\"new\":{}}\n");
}

TEST(a_skipped_transaction_cannot_be_undone)
{
    Run *run = *state;
    json_t *detail = json_pack("{s:s}", "mark", MARK_SKIPPED);
    const Entry mark = {.kind = ENTRY_MARK, .transaction = &run->transaction, .detail = detail};
    begin(run, 16);
    assert_refused(printer_add(run->printer, &mark, &error), ERROR_FAILED, "its rows were not captured");
    assert_contains(printed(run), "recovery_target_lsn = '0/10'");
    json_decref(detail);
}

TEST(a_delete_that_names_no_row_cannot_be_redone)
{
    Run *run = *state;
    const Entry entry = {.kind = ENTRY_DELETE, .transaction = &run->transaction, .table = run->table};
    begin(run, 16);
    assert_refused(printer_add(run->printer, &entry, &error), ERROR_UNSUPPORTED, "does not say which row");
}

#define IN_FORMAT(format, test) cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, (void *)(format))

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FORMAT("json", a_value_with_no_text_stops_after_the_whole_transactions),
        IN_FORMAT("sql", a_value_with_no_text_stops_after_the_whole_transactions),
        IN_FORMAT("json", the_last_line_is_marked_however_long_it_is),
        IN_FORMAT("json", an_epoch_and_a_tag_are_shown),
        IN_FORMAT("undo", a_skipped_transaction_cannot_be_undone),
        IN_FORMAT("sql", a_delete_that_names_no_row_cannot_be_redone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
