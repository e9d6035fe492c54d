#include "common/io/folder.h"
#include "dict/store/store.h"
#include "tests/unit/check.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    VALUE_SIZE = 1000,
    LARGE_VALUE_SIZE = 9000,
    SOME = 100,
    MIXED_COUNT = 1000,
    FLIPS = 2000,
    PAGE_START_SIZE = 24,
    PAGE_COUNT_OFFSET = 12,
    MORE_THAN_THE_JOURNAL_HOLDS = 20000,
    KILLED_READERS = 200, /* more than LMDB has slots for */
};

static char folder[32];

static int make_folder(void **state)
{
    (void)state;
    strcpy(folder, "/tmp/placer-store-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    return folder_remove(folder, &(Error){0}) ? 0 : -1;
}

static Key key_of(uint32_t number)
{
    Key key = key_in(1, SPACE_ROW);
    key_add(&key, number, sizeof number);
    return key;
}

static void fill(Store *store, uint32_t count, uint8_t byte)
{
    uint8_t value[VALUE_SIZE];
    memset(value, byte, sizeof value);
    for (uint32_t number = 0; number < count; number++) {
        const Key key = key_of(number);
        store_put(store, &key, value, sizeof value);
    }
}

static uint32_t count_filled(Store *store, uint8_t byte)
{
    uint32_t count = 0;
    for (Scan scan = scan_over(key_in(1, SPACE_ROW)); store_next(store, &scan);)
        count += scan.value.size == VALUE_SIZE && scan.value.bytes[VALUE_SIZE - 1] == byte;
    return count;
}

static uint32_t count_committed(const char *place, uint8_t byte)
{
    Store *store = NULL;
    assert_succeeds(store_open_snapshot(place, &store, &error));
    const uint32_t count = count_filled(store, byte);
    store_close(store);
    return count;
}

TEST(a_transaction_that_outgrows_the_map_is_kept_or_lost_whole)
{
    Store *store = NULL;
    assert_succeeds(store_open(folder, &store, &error));
    fill(store, SOME, 'a');
    assert_succeeds(store_commit(store, &error));
    fill(store, MORE_THAN_THE_JOURNAL_HOLDS, 'b');
    assert_int_equal(count_filled(store, 'b'), MORE_THAN_THE_JOURNAL_HOLDS);
    store_close(store);
    assert_int_equal(count_committed(folder, 'a'), SOME);

    assert_succeeds(store_open(folder, &store, &error));
    const Key first = key_of(0);
    fill(store, 1, 'c');
    store_delete(store, &first);
    for (uint32_t number = SOME; number < MORE_THAN_THE_JOURNAL_HOLDS * 4; number++) {
        const Key key = key_of(number);
        store_put(store, &key, (uint8_t[VALUE_SIZE]){[VALUE_SIZE - 1] = 'a'}, VALUE_SIZE);
    }
    assert_succeeds(store_commit(store, &error));
    store_close(store);
    assert_int_equal(count_committed(folder, 'a'), MORE_THAN_THE_JOURNAL_HOLDS * 4 - 1);
}

/* Returns the child's status. LMDB allows a process one handle, so other users are children. */
static int in_child(void (*work)(void))
{
    const pid_t child = fork();
    if (child == 0) {
        work();
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void die_while_reading(void)
{
    Store *store = NULL;
    if (store_open_snapshot(folder, &store, &(Error){0}) && count_filled(store, 'a') == SOME)
        raise(SIGKILL);
}

TEST(killed_readers_hold_no_slots_and_no_pages)
{
    Store *store = NULL;
    assert_succeeds(store_open(folder, &store, &error));
    for (int round = 0; round < KILLED_READERS; round++) {
        fill(store, SOME, 'a');
        assert_succeeds(store_commit(store, &error));
        assert_true(WIFSIGNALED(in_child(die_while_reading)));
    }
    store_close(store);
    assert_in_range(folder_size(folder), 0, 10 * SOME * VALUE_SIZE);
}

static void copy_store(void)
{
    if (!store_copy(folder, path_format("%s/copy", folder).text, &(Error){0}))
        _exit(EXIT_FAILURE);
}

TEST(a_copy_beside_the_writer_has_the_last_commit)
{
    Store *store = NULL;
    assert_succeeds(store_open(folder, &store, &error));
    fill(store, SOME, 'a');
    assert_succeeds(store_commit(store, &error));
    fill(store, SOME / 2, 'b');
    assert_int_equal(in_child(copy_store), 0);
    store_close(store);
    assert_int_equal(count_committed(path_format("%s/copy", folder).text, 'a'), SOME);
}

TEST(a_newer_format_is_refused)
{
    Store *store = NULL;
    const Key key = key_in(NO_OWNER, SPACE_VERSION);
    assert_succeeds(store_open(folder, &store, &error));
    store_put(store, &key, &(uint32_t){STORE_FORMAT_VERSION + 1}, sizeof(uint32_t));
    assert_succeeds(store_commit(store, &error));
    store_close(store);
    assert_refused(store_open(folder, &store, &error), ERROR_UNSUPPORTED, "the dictionary");
}

TEST(a_file_that_was_cut_short_or_overwritten_is_refused)
{
    Store *store = NULL;
    File file = {0};
    assert_succeeds(store_open(folder, &store, &error));
    fill(store, SOME, 'a');
    assert_succeeds(store_commit(store, &error));
    store_close(store);
    assert_succeeds(file_open(&file, path_format("%s/data.mdb", folder).text, O_RDWR, &error));
    assert_succeeds(file_truncate(&file, SOME * VALUE_SIZE / 2, &error));
    assert_refused(store_open(folder, &store, &error), ERROR_CORRUPT, "past the end of the file");
    assert_succeeds(file_write_at(&file, (uint8_t[VALUE_SIZE]){0}, VALUE_SIZE, 0, &error));
    assert_refused(store_open_snapshot(folder, &store, &error), ERROR_CORRUPT, "data.mdb\" is damaged");
    file_close(&file);
}

TEST(a_changed_byte_in_a_value_is_noticed)
{
    Store *store = NULL;
    Buffer contents = {0};
    const Path path = path_format("%s/data.mdb", folder);
    assert_succeeds(store_open(folder, &store, &error));
    fill(store, 1, 'a');
    assert_succeeds(store_commit(store, &error));
    store_close(store);
    assert_succeeds(file_load(path.text, SIZE_MAX, &contents, &error));
    *(char *)memmem(contents.data, contents.size, "aaaaaaaa", strlen("aaaaaaaa")) = 'b';
    assert_succeeds(file_replace(path.text, contents.data, contents.size, false, &error));
    buffer_free(&contents);

    assert_refused(store_open(folder, &store, &error), ERROR_CORRUPT, "checksum");
}

static size_t size_of_value(uint32_t number)
{
    return number % 97 == 0 ? LARGE_VALUE_SIZE : number % 40;
}

/* Several commits leave freed pages with old values, branches, and lists of free ones. The last two leave
 * the same entries, since a flip in a transaction's number can only undo the last, as a crash before it would. */
static void fill_with_history(void)
{
    static uint8_t value[LARGE_VALUE_SIZE];
    Store *store = NULL;
    assert_succeeds(store_open(folder, &store, &error));
    for (const char *byte = "abcc"; *byte; byte++) {
        memset(value, *byte, sizeof value);
        for (uint32_t number = 0; number < MIXED_COUNT; number++) {
            const Key key = key_of(number);
            store_put(store, &key, value, size_of_value(number));
        }
        assert_succeeds(store_commit(store, &error));
    }
    store_close(store);
}

static bool is_whole_or_failed(Store *store)
{
    uint32_t found = 0, scanned = 0;
    for (uint32_t number = 0; number < MIXED_COUNT; number++) {
        const Key key = key_of(number);
        const Datum value = store_get(store, &key);
        found += value.bytes && value.size == size_of_value(number) && (value.size == 0 || value.bytes[0] == 'c');
    }
    for (Scan scan = scan_over(key_in(1, SPACE_ROW)); store_next(store, &scan);)
        scanned++;
    return (found == MIXED_COUNT && scanned == MIXED_COUNT) || !store_check(store, &(Error){0});
}

static void flip(const File *file, uint64_t bit)
{
    uint8_t byte;
    assert_succeeds(file_read_exact(file, &byte, 1, bit / CHAR_BIT, &error));
    byte ^= 1 << bit % CHAR_BIT;
    assert_succeeds(file_write_at(file, &byte, 1, bit / CHAR_BIT, &error));
}

/* Most of a page is values, so half of the flips go to its start, where its structure is. */
TEST(a_flipped_bit_is_refused_or_changes_nothing)
{
    File file = {0};
    uint64_t size = 0;
    unsigned seed = 1, refused = 0;
    const uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    fill_with_history();
    assert_succeeds(file_open(&file, path_format("%s/data.mdb", folder).text, O_RDWR, &error));
    assert_succeeds(file_size(&file, &size, &error));
    for (unsigned round = 0; round < FLIPS; round++) {
        const uint64_t span = round % 2 ? page_size : PAGE_START_SIZE;
        const uint64_t page = (uint64_t)rand_r(&seed) % (size / page_size);
        const uint64_t bit = page * page_size * CHAR_BIT + (uint64_t)rand_r(&seed) % (span * CHAR_BIT);
        Store *store = NULL;
        Error cause;
        flip(&file, bit);
        if (store_open_snapshot(folder, &store, &cause)) {
            assert_true(is_whole_or_failed(store));
            assert_succeeds(store_check(store, &error));
        } else {
            assert_contains(cause.hint, "placer repair");
            refused++;
        }
        store_close(store);
        flip(&file, bit);
    }
    file_close(&file);
    assert_in_range(refused, FLIPS / 10, FLIPS - 1);
}

TEST(an_entry_that_vanishes_under_the_writer_is_noticed)
{
    Store *store = NULL;
    File file = {0};
    Buffer contents = {0};
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    const Path path = path_format("%s/data.mdb", folder);
    const Key last = key_of(SOME - 1);
    assert_succeeds(store_open(folder, &store, &error));
    for (uint32_t number = 0; number < SOME; number++) {
        const Key key = key_of(number);
        store_put(store, &key, "", 0);
    }
    assert_succeeds(store_commit(store, &error));

    assert_succeeds(file_load(path.text, SIZE_MAX, &contents, &error));
    const size_t place =
        (size_t)((uint8_t *)memmem(contents.data, contents.size, last.bytes, last.size) - contents.data);
    const size_t count_at = place - place % page_size + PAGE_COUNT_OFFSET;
    const uint8_t fewer = contents.data[count_at] - sizeof(uint16_t);
    assert_succeeds(file_open(&file, path.text, O_WRONLY, &error));
    assert_succeeds(file_write_at(&file, &fewer, 1, count_at, &error));
    file_close(&file);
    buffer_free(&contents);

    sleep(1); /* what was just read counts as cached */
    assert_null(store_get(store, &last).bytes);
    assert_refused(store_check(store, &error), ERROR_CORRUPT, "vanished");
    store_close(store);
    assert_refused(store_open(folder, &store, &error), ERROR_CORRUPT, "missing");
}

/* LMDB's own splits, merges and reuse of pages must never be taken for damage. */
TEST(random_writes_leave_a_sound_store)
{
    static const uint8_t value[LARGE_VALUE_SIZE];
    unsigned seed = 2;
    for (int round = 0; round < SOME; round++) {
        Store *store = NULL;
        assert_succeeds(store_open(folder, &store, &error));
        const uint32_t first = (uint32_t)rand_r(&seed) % MORE_THAN_THE_JOURNAL_HOLDS;
        for (uint32_t left = (uint32_t)rand_r(&seed) % (2 * MIXED_COUNT); left > 0; left--) {
            const Key key = key_of(first + (uint32_t)rand_r(&seed) % MIXED_COUNT);
            if (rand_r(&seed) % 4 < round % 5)
                store_delete(store, &key);
            else
                store_put(store, &key, value, (size_t)rand_r(&seed) % (left % 20 ? SOME : LARGE_VALUE_SIZE));
        }
        if (round % 30 == 29)
            store_delete_all(store, key_in(1, SPACE_ROW));
        assert_succeeds(store_commit(store, &error));
        store_close(store);
    }
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_transaction_that_outgrows_the_map_is_kept_or_lost_whole),
        IN_FOLDER(killed_readers_hold_no_slots_and_no_pages),
        IN_FOLDER(a_copy_beside_the_writer_has_the_last_commit),
        IN_FOLDER(a_newer_format_is_refused),
        IN_FOLDER(a_file_that_was_cut_short_or_overwritten_is_refused),
        IN_FOLDER(a_changed_byte_in_a_value_is_noticed),
        IN_FOLDER(a_flipped_bit_is_refused_or_changes_nothing),
        IN_FOLDER(an_entry_that_vanishes_under_the_writer_is_noticed),
        IN_FOLDER(random_writes_leave_a_sound_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
