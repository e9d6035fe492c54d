/* What capture makes of the names in a home's logs folder: gaps, and where timelines fork. */
#include "common/io/folder.h"
#include "miner/capture/failover/fork.h"
#include "miner/capture/input/survey.h"
#include "tests/unit/check.h"

#include <stdlib.h>

enum {
    SIZE = 16 * 1024 * 1024
};

static int set_up(void **state)
{
    char *home = string_copy("/tmp/placer-survey-XXXXXX");
    *state = home;
    assert_non_null(mkdtemp(home));
    assert_succeeds(folder_create(log_store_folder(home).text, &error));
    return 0;
}

static int tear_down(void **state)
{
    assert_succeeds(folder_remove(*state, &error));
    free(*state);
    return 0;
}

static void put(const char *home, const char *name, const char *contents)
{
    const Path path = path_format("%s/%s", log_store_folder(home).text, name);
    assert_succeeds(file_replace(path.text, contents, strlen(contents), false, &error));
}

static void put_log(const char *home, uint32_t timeline, Scn number, const char *suffix)
{
    put(home, path_format("%s%s", segment_name(timeline, number * SIZE, SIZE).text, suffix).text, "12345");
}

static Survey survey_from(const char *home, uint32_t timeline, Scn number)
{
    History history;
    Survey survey;
    assert_succeeds(history_load(log_store_folder(home).text, timeline, &history, &error));
    assert_succeeds(survey_take(home, &history, SIZE, number * SIZE + 40, &survey, &error));
    history_free(&history);
    return survey;
}

static void expect_gap(const Gap *gap, uint32_t timeline, Scn first, Scn end, LogState state)
{
    assert_int_equal(gap->first.timeline, timeline);
    assert_int_equal(gap->first.start, first * SIZE);
    assert_int_equal(gap->end, end * SIZE);
    assert_int_equal(gap->state, state);
}

static void a_partial_last_log_is_no_gap(void **state)
{
    put_log(*state, 1, 1, "");
    put_log(*state, 1, 3, "");
    put_log(*state, 1, 4, ".partial");
    const Survey survey = survey_from(*state, 1, 3);
    assert_int_equal(survey.gap_count, 0);
    assert_int_equal(survey.whole_to, 4 * SIZE);
    assert_int_equal(survey_end(&survey, *state), 4 * SIZE + 5);
}

static void gaps_are_runs_of_logs_that_are_not_whole(void **state)
{
    put_log(*state, 1, 2, "");
    put_log(*state, 1, 3, ".partial");
    put_log(*state, 1, 6, "");
    put_log(*state, 1, 6, ".damaged");
    put_log(*state, 1, 7, ".damaged");
    const Survey survey = survey_from(*state, 1, 1);
    assert_int_equal(survey.whole_to, SIZE);
    assert_int_equal(survey.gap_count, 3);
    expect_gap(&survey.gaps[0], 1, 1, 2, LOG_ABSENT);
    expect_gap(&survey.gaps[1], 1, 3, 6, LOG_PARTIAL);
    expect_gap(&survey.gaps[2], 1, 7, 8, LOG_DAMAGED);
}

static void only_the_new_timeline_has_the_log_with_the_fork(void **state)
{
    put(*state, "00000002.history", "1\t0/2000100\tpromoted\n");
    put_log(*state, 1, 1, "");
    put_log(*state, 1, 2, "");
    put_log(*state, 1, 3, "");
    put_log(*state, 2, 3, "");
    put_log(*state, 3, 9, "");
    const Survey survey = survey_from(*state, 2, 1);
    assert_int_equal(survey.gap_count, 1);
    expect_gap(&survey.gaps[0], 2, 2, 3, LOG_ABSENT);
    assert_int_equal(survey.newest_history, 2);
    assert_int_equal(survey.newest_timeline, 3);
}

static void expect_fork(const char *home, uint32_t followed, Scn scn, uint32_t old_timeline)
{
    Fork fork;
    assert_succeeds(fork_find(home, followed, &fork, &error));
    assert_int_equal(fork.scn, scn);
    assert_int_equal(fork.old_timeline, old_timeline);
}

static void siblings_fork_where_the_first_left_their_parent(void **state)
{
    expect_fork(*state, 1, 0, 0);
    put(*state, "00000002.history", "1\t0/500\ta\n");
    put(*state, "00000003.history", "1\t0/300\ta\n");
    put(*state, "00000004.history", "1\t0/500\ta\n2\t0/900\tb\n");
    expect_fork(*state, 1, 0x500, 1);
    expect_fork(*state, 2, 0x900, 2);
    expect_fork(*state, 3, 0x300, 3);
    expect_fork(*state, 4, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_partial_last_log_is_no_gap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(gaps_are_runs_of_logs_that_are_not_whole, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_the_new_timeline_has_the_log_with_the_fork, set_up, tear_down),
        cmocka_unit_test_setup_teardown(siblings_fork_where_the_first_left_their_parent, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
