#include "miner/engine/commit/walk.h"
#include "tests/unit/check.h"

#include <stdlib.h>

enum {
    LIMIT = 64 * 1024,
    TUPLE_SIZE = 200,
};

static char folder[] = "/tmp/placer-spill-XXXXXX";

static OpenSet new_set(bool writes_folder)
{
    return (OpenSet){.folder = folder, .writes_folder = writes_folder, .memory_limit = LIMIT};
}

/* Changes at the SCNs from first to last, each filled with its SCN's low byte. */
static void add_changes(OpenSet *set, uint32_t xid, Scn first, Scn last, Scn step)
{
    for (Scn scn = first; scn <= last; scn += step) {
        uint8_t tuple[TUPLE_SIZE];
        memset(tuple, (uint8_t)scn, sizeof tuple);
        const Change change = {{.scn = scn, .xid = xid, .kind = CHANGE_INSERT}, .first = {tuple, sizeof tuple}};
        assert_succeeds(open_set_add(set, open_set_holder(set, xid, scn, 0), &change, &error));
        assert_in_range(set->memory_bytes, 0, LIMIT);
    }
}

static bool walk_to_end(Walk *walk, Scn next, Scn last, Error *error)
{
    for (const Change *change;; next++) {
        if (!walk_next(walk, &change, error))
            return false;
        if (!change)
            break;
        assert_int_equal(change->header.scn, next);
        assert_int_equal(change->first.data[TUPLE_SIZE - 1], (uint8_t)next);
    }
    assert_int_equal(next, last + 1);
    return true;
}

/* The commit must give exactly the SCNs from 1 to last. */
static bool commits_up_to(const OpenSet *set, WalOutcome commit, Scn last, Error *error)
{
    Walk walk = {0};
    walk_begin(&walk, set, &commit);
    const bool walked = walk_to_end(&walk, 1, last, error);
    walk_free(&walk);
    return walked;
}

static size_t count_files(void)
{
    NameList files = {0};
    assert_succeeds(folder_list(folder, &files, &error));
    const size_t count = files.count;
    name_list_free(&files);
    return count;
}

static OpenSet restored(const Buffer *saved, bool writes_folder)
{
    OpenSet set = new_set(writes_folder);
    Cursor cursor = cursor_over(saved->data, saved->size);
    assert_succeeds(open_set_restore(&set, &cursor, &error));
    assert_false(cursor.overrun || cursor.left > 0);
    return set;
}

TEST(subtransactions_are_found_in_any_order_and_across_a_wraparound)
{
    Subxids subxids = {0};
    const uint32_t base = UINT32_MAX - 500;
    for (uint32_t at = 0; at < 1000; at++)
        subxids_add(&subxids, base + at * 7 % 1000, at * 7 % 1000 / 100);
    for (uint32_t at = 0; at < 1000; at++)
        assert_int_equal(subxids_top(&subxids, base + at), at / 100);
    assert_int_equal(subxids_top(&subxids, base - 1), base - 1);
    assert_int_equal(subxids_top(&subxids, base + 1000), base + 1000);
    subxids_free(&subxids);

    for (uint32_t xid = 11; xid < 100000; xid++)
        subxids_add(&subxids, xid, 10);
    assert_int_equal(subxids.count, 1);
    subxids_prune(&subxids, &(Map){0});
    assert_int_equal(subxids_top(&subxids, 11), 11);
}

TEST(a_commit_merges_unassigned_subtransactions_and_drops_aborted_ones)
{
    OpenSet set = new_set(false);
    add_changes(&set, 10, 1, 3000, 2);
    add_changes(&set, 11, 2, 3000, 2);
    open_set_add_subxid(&set, 12, open_set_find(&set, 10));
    open_set_add_subxid(&set, 13, open_set_find(&set, 10));
    add_changes(&set, 12, 3001, 3500, 1);
    add_changes(&set, 13, 3001, 4000, 1);
    const uint32_t subxids[] = {11, 13};
    const WalOutcome commit = {.xid = 10, .subxids = {(const uint8_t *)subxids, sizeof subxids}};
    Walk walk = {0};
    Walk ahead;
    const Change *first;
    walk_begin(&walk, &set, &commit);
    assert_succeeds(walk_next(&walk, &first, &error));
    walk_fork(&walk, &ahead);
    assert_succeeds(walk_to_end(&ahead, 2, 4000, &error));
    assert_int_equal(first->first.data[0], 1);
    assert_succeeds(walk_to_end(&walk, 2, 4000, &error));
    walk_free(&ahead);
    walk_free(&walk);
    open_set_free(&set);
}

TEST(a_restart_cuts_spill_files_back_to_the_saved_state)
{
    OpenSet set = new_set(true);
    Buffer saved = {0};
    add_changes(&set, 10, 1, 1000, 1);
    add_changes(&set, 20, 1, 3, 1);
    assert_succeeds(open_set_save(&set, &saved, &error));
    add_changes(&set, 10, 5001, 7000, 1);
    add_changes(&set, 30, 1, 1000, 1);
    open_set_end(&set, open_set_find(&set, 10));
    assert_int_equal(count_files(), 2);
    open_set_free(&set);

    set = restored(&saved, false);
    add_changes(&set, 10, 1001, 2000, 1);
    assert_succeeds(commits_up_to(&set, (WalOutcome){.xid = 10}, 2000, &error));
    open_set_free(&set);
    assert_int_equal(count_files(), 2);

    set = restored(&saved, true);
    assert_int_equal(count_files(), 1);
    add_changes(&set, 10, 1001, 3000, 1);
    assert_succeeds(commits_up_to(&set, (WalOutcome){.xid = 10}, 3000, &error));
    assert_succeeds(commits_up_to(&set, (WalOutcome){.xid = 20}, 3, &error));
    open_set_end(&set, open_set_find(&set, 10));
    assert_succeeds(open_set_saved(&set, &error));
    assert_int_equal(count_files(), 0);
    assert_int_equal(set.spilled_bytes, 0);
    open_set_free(&set);
    buffer_free(&saved);
}

TEST(a_damaged_or_missing_spill_file_is_named)
{
    OpenSet set = new_set(true);
    Buffer saved = {0};
    add_changes(&set, 10, 1, 1000, 1);
    assert_succeeds(open_set_save(&set, &saved, &error));
    const Path path = open_set_spill_path(&set, open_set_find(&set, 10));
    File file;
    assert_succeeds(file_open(&file, path.text, O_WRONLY, &error) && file_write_at(&file, "x", 1, 100, &error));
    file_close(&file);
    assert_refused(commits_up_to(&set, (WalOutcome){.xid = 10}, 1000, &error), ERROR_CORRUPT, path.text);
    open_set_free(&set);

    assert_succeeds(file_remove(path.text, &error));
    set = new_set(true);
    Cursor cursor = cursor_over(saved.data, saved.size);
    assert_refused(open_set_restore(&set, &cursor, &error), ERROR_CORRUPT, "is missing");
    open_set_free(&set);
    buffer_free(&saved);
}

TEST(many_small_transactions_share_the_limit)
{
    OpenSet set = new_set(true);
    for (Scn scn = 1; scn <= 3; scn++) {
        for (uint32_t xid = 1; xid <= 500; xid++)
            add_changes(&set, xid, scn, scn, 1);
    }
    for (uint32_t xid = 1; xid <= 500; xid++) {
        assert_succeeds(commits_up_to(&set, (WalOutcome){.xid = xid}, 3, &error));
        open_set_end(&set, open_set_find(&set, xid));
    }
    assert_int_equal(set.memory_bytes + set.spilled_bytes + count_files(), 0);
    open_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subtransactions_are_found_in_any_order_and_across_a_wraparound),
        cmocka_unit_test(a_commit_merges_unassigned_subtransactions_and_drops_aborted_ones),
        cmocka_unit_test(a_restart_cuts_spill_files_back_to_the_saved_state),
        cmocka_unit_test(a_damaged_or_missing_spill_file_is_named),
        cmocka_unit_test(many_small_transactions_share_the_limit),
    };
    if (!mkdtemp(folder))
        return EXIT_FAILURE;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    Error error;
    return folder_remove(folder, &error) ? failed : EXIT_FAILURE;
}
