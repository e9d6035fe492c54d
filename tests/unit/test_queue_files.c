/* The writer, the reader and the searches, on a real home. */
#include "common/base/signals.h"
#include "common/base/thread.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/queue/reader.h"
#include "common/queue/search.h"
#include "common/queue/writer.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_entries.h"

#include <stdlib.h>

enum {
    ROW_SIZE = 64 * 1024,
    SEVERAL_BLOCKS = 12, /* rows */
    A_WHOLE_FILE = 260,
};

typedef struct {
    char home[32];
    const Table *table;
    QueueWriter *writer;
    QueueEnd synced;
    QueueReader *reader;
} Queue;

static void restart_writer(Queue *queue)
{
    queue_writer_close(queue->writer);
    assert_succeeds(queue_writer_open(queue->home, &queue->synced, &queue->writer, &error));
}

static int set_up(void **state)
{
    Queue *queue = memory_alloc(sizeof *queue);
    *queue = (Queue){.home = "/tmp/placer-queue-XXXXXX", .table = sample_table(100, 'd', "public.t body:text")};
    assert_non_null(mkdtemp(queue->home));
    assert_succeeds(home_create(queue->home, &error) && queue_reader_open(queue->home, 0, &queue->reader, &error));
    restart_writer(queue);
    *state = queue;
    return 0;
}

static int tear_down(void **state)
{
    Queue *queue = *state;
    queue_writer_close(queue->writer);
    queue_reader_close(queue->reader);
    table_release(queue->table);
    assert_succeeds(folder_remove(queue->home, &error));
    free(queue);
    return 0;
}

/* The rows' SCNs count up from first_scn. */
static void write_rows(Queue *queue, Scn commit_scn, Scn first_scn, size_t rows)
{
    static const char BODY[ROW_SIZE];
    Encoder *encoder = queue_writer_encoder(queue->writer);
    const Transaction transaction = sample_transaction(commit_scn);
    Entry row = {.kind = ENTRY_INSERT, .table = queue->table, .new_row = &(Value){BODY, ROW_SIZE, VALUE_TEXT}};
    assert_succeeds(encoder_add(encoder, &(Entry){.kind = ENTRY_BEGIN, .transaction = &transaction}, &error));
    for (row.scn = first_scn; row.scn < first_scn + rows; row.scn++)
        assert_succeeds(encoder_add(encoder, &row, &error));
}

static void commit(Queue *queue)
{
    assert_succeeds(encoder_add(queue_writer_encoder(queue->writer), &(Entry){.kind = ENTRY_COMMIT}, &error) &&
                    queue_writer_publish(queue->writer, 0, &error));
}

static void write_transaction(Queue *queue, Scn commit_scn, size_t rows)
{
    write_rows(queue, commit_scn, 1, rows);
    commit(queue);
}

static void sync_queue(Queue *queue)
{
    assert_succeeds(queue_writer_sync(queue->writer, 0, &queue->synced, &error));
}

static const Entry *next(Queue *queue)
{
    const Entry *entry = NULL;
    assert_succeeds(queue_reader_next(queue->reader, &entry, &error));
    return entry;
}

static bool read_to_end(Queue *queue, Buffer *commits, Error *error)
{
    const Entry *entry = NULL;
    bool read = true;
    while ((read = queue_reader_next(queue->reader, &entry, error)) && entry)
        if (commits && entry->kind == ENTRY_COMMIT)
            buffer_format(commits, "%s%d", commits->size ? " " : "", (int)entry->transaction->commit_scn);
    return read;
}

static void assert_reads(Queue *queue, const char *wanted)
{
    Buffer commits = {0};
    assert_succeeds(read_to_end(queue, &commits, &error));
    assert_string_equal(buffer_text(&commits), wanted);
    buffer_free(&commits);
}

/* Files 0 (10, 20), 20 (30, 40) and 40 (50). */
static void write_three_files(Queue *queue)
{
    for (Scn scn = 10; scn <= 50; scn += 10)
        write_transaction(queue, scn, scn % 20 == 0 ? A_WHOLE_FILE : 1);
}

static void overwrite(const char *path, uint64_t offset, const char *text)
{
    File file;
    assert_succeeds(file_open(&file, path, O_WRONLY, &error) &&
                    file_write_at(&file, text, strlen(text), offset, &error));
    file_close(&file);
}

static void cut(const char *path, uint64_t size)
{
    File file;
    assert_succeeds(file_open(&file, path, O_WRONLY, &error) && file_truncate(&file, size, &error));
    file_close(&file);
}

TEST(a_reader_sees_only_whole_transactions)
{
    Queue *queue = *state;
    assert_reads(queue, "");
    write_transaction(queue, 10, 1);
    write_rows(queue, 20, 1, SEVERAL_BLOCKS);
    assert_reads(queue, "10");
    commit(queue);
    assert_reads(queue, "20");
    assert_int_equal(queue_reader_through(queue->reader), 21);
}

TEST(a_reader_starts_anywhere)
{
    Queue *queue = *state;
    static const struct {
        Scn after;
        const char *commits;
    } CASES[] = {{0, "10 20 30 40 50"}, {19, "20 30 40 50"}, {20, "30 40 50"}, {45, "50"}, {50, ""}, {65, ""}};
    write_three_files(queue);
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        queue_reader_seek(queue->reader, CASES[i].after);
        assert_reads(queue, CASES[i].commits);
    }
    write_transaction(queue, 60, 1);
    write_transaction(queue, 70, 1);
    assert_reads(queue, "70");
}

TEST(a_purged_or_missing_file_is_never_passed_over)
{
    Queue *queue = *state;
    write_three_files(queue);
    assert_succeeds(file_remove(queue_file_path(queue->home, 20).text, &error));
    assert_refused(read_to_end(queue, NULL, &error), ERROR_CORRUPT, "the next is missing");
    assert_succeeds(file_remove(queue_file_path(queue->home, 0).text, &error));
    queue_reader_seek(queue->reader, 30);
    assert_refused(read_to_end(queue, NULL, &error), ERROR_FAILED, "no longer holds");
    queue_reader_seek(queue->reader, 0);
    assert_refused(read_to_end(queue, NULL, &error), ERROR_FAILED, "no longer holds the changes after 0/0");
    Scn start;
    assert_succeeds(queue_find_start(queue->home, &start, &error));
    queue_reader_seek(queue->reader, start);
    assert_reads(queue, "50");
}

TEST(a_torn_tail_is_cut_off)
{
    Queue *queue = *state;
    write_transaction(queue, 10, 1);
    sync_queue(queue);
    write_transaction(queue, 20, A_WHOLE_FILE);
    write_rows(queue, 30, 1, SEVERAL_BLOCKS);
    overwrite(queue_file_path(queue->home, 0).text, queue->synced.size + 5, "torn");
    restart_writer(queue);
    assert_false(path_exists(queue_file_path(queue->home, 20).text));
    assert_reads(queue, "10");
    write_transaction(queue, 20, 1);
    assert_reads(queue, "20");
}

TEST(damage_is_named)
{
    Queue *queue = *state;
    write_three_files(queue);
    overwrite(queue_file_path(queue->home, 20).text, 1000, "x");
    assert_refused(read_to_end(queue, NULL, &error), ERROR_CORRUPT,
                   "0000000000000014.queue\", byte 0: a queue block fails");
    cut(queue_file_path(queue->home, 0).text, 100000);
    queue_reader_seek(queue->reader, 0);
    assert_refused(read_to_end(queue, NULL, &error), ERROR_CORRUPT, "cut short");
}

TEST(a_file_shorter_than_was_synced_is_refused)
{
    Queue *queue = *state;
    write_transaction(queue, 10, 1);
    sync_queue(queue);
    queue_writer_close(queue->writer);
    cut(queue_file_path(queue->home, 0).text, 10);
    assert_refused(queue_writer_open(queue->home, &queue->synced, &queue->writer, &error), ERROR_CORRUPT,
                   "were synced");
}

TEST(commits_must_rise)
{
    Queue *queue = *state;
    write_transaction(queue, 10, 1);
    write_rows(queue, 10, 1, 0);
    assert_succeeds(encoder_add(queue_writer_encoder(queue->writer), &(Entry){.kind = ENTRY_COMMIT}, &error));
    assert_refused(queue_writer_publish(queue->writer, 0, &error), ERROR_CORRUPT, "after the one at");
}

TEST(a_reader_ahead_of_a_cut_back_gets_nothing_twice)
{
    Queue *queue = *state;
    write_transaction(queue, 10, 1);
    sync_queue(queue);
    write_transaction(queue, 20, 1);
    assert_reads(queue, "10 20");
    restart_writer(queue);
    assert_reads(queue, "");
    write_transaction(queue, 20, 1);
    write_transaction(queue, 30, 1);
    assert_reads(queue, "30");
}

static void read_into_a_transaction_and_restart(Queue *queue)
{
    write_transaction(queue, 100, SEVERAL_BLOCKS);
    assert_int_equal(next(queue)->kind, ENTRY_BEGIN);
    assert_int_equal(next(queue)->scn, 1);
    restart_writer(queue);
}

TEST(a_transaction_that_is_written_again_is_read_on)
{
    Queue *queue = *state;
    read_into_a_transaction_and_restart(queue);
    write_transaction(queue, 100, SEVERAL_BLOCKS);
    for (Scn scn = 2; scn <= SEVERAL_BLOCKS; scn++)
        assert_int_equal(next(queue)->scn, scn);
    assert_reads(queue, "100");
}

static void *write_again_later(void *queue)
{
    signals_sleep(300);
    write_transaction(queue, 100, SEVERAL_BLOCKS);
    return NULL;
}

TEST(a_reader_waits_for_a_running_capture_to_write_a_transaction_again)
{
    Queue *queue = *state;
    File lock;
    pthread_t writer;
    read_into_a_transaction_and_restart(queue);
    assert_succeeds(folder_create(path_format("%s/locks", queue->home).text, &error) &&
                    home_lock(queue->home, "capture", 0, &lock, &error) &&
                    thread_start(&writer, write_again_later, queue, &error));
    for (Scn scn = 2; scn <= SEVERAL_BLOCKS; scn++)
        assert_int_equal(next(queue)->scn, scn);
    pthread_join(writer, NULL);
    file_close(&lock);
    assert_reads(queue, "100");
}

TEST(a_transaction_that_is_taken_back_fails_its_reader)
{
    Queue *queue = *state;
    read_into_a_transaction_and_restart(queue);
    assert_refused(read_to_end(queue, NULL, &error), ERROR_TRANSIENT, "capture restarted");
    write_transaction(queue, 100, SEVERAL_BLOCKS);
    queue_reader_seek(queue->reader, 0);
    assert_reads(queue, "100");
}

TEST(a_transaction_that_comes_back_different_fails_its_reader)
{
    Queue *queue = *state;
    read_into_a_transaction_and_restart(queue);
    write_rows(queue, 100, 2, SEVERAL_BLOCKS);
    commit(queue);
    assert_refused(read_to_end(queue, NULL, &error), ERROR_TRANSIENT, "capture restarted");
}

TEST(searches_find_times_and_commits)
{
    Queue *queue = *state;
    Scn after = 0;
    Transaction found;
    write_three_files(queue);
    for (Scn at = 5; at <= 55; at += 5) {
        assert_succeeds(queue_find_time(queue->home, sample_transaction(at).commit_time, &after, &error));
        assert_int_equal(after, (at - 1) / 10 * 10);
        assert_succeeds(queue_find_last(queue->home, 0, at, &found, &error));
        assert_int_equal(found.commit_scn, at / 10 * 10);
    }
    assert_succeeds(file_remove(queue_file_path(queue->home, 0).text, &error));
    assert_refused(queue_find_time(queue->home, sample_transaction(15).commit_time, &after, &error), ERROR_FAILED,
                   "no longer hold");
}

TEST(a_position_holds_the_files_after_it)
{
    Queue *queue = *state;
    write_three_files(queue);
    for (Scn after = 0; after <= 50; after += 10) {
        uint64_t bytes = 0;
        assert_succeeds(queue_size_after(queue->home, after, &bytes, &error));
        assert_int_equal(bytes / ((uint64_t)A_WHOLE_FILE * ROW_SIZE), 2 - after / 20);
        assert_int_equal(bytes == 0, after == 50);
    }
}

TEST(a_reader_at_the_end_learns_whether_more_is_at_hand)
{
    Queue *queue = *state;
    queue_writer_expect_more(queue->writer, true);
    write_transaction(queue, 10, 1);
    assert_reads(queue, "10");
    assert_true(queue_reader_is_growing(queue->reader));

    queue_writer_expect_more(queue->writer, false);
    assert_succeeds(queue_writer_publish(queue->writer, 0, &error));
    assert_reads(queue, "");
    assert_false(queue_reader_is_growing(queue->reader));
}

static size_t count_files(const Queue *queue)
{
    QueueFile *files = NULL;
    size_t count = 0;
    assert_succeeds(queue_list(queue->home, &files, &count, &error));
    free(files);
    return count;
}

TEST(a_file_with_many_definitions_grows_larger)
{
    Queue *queue = *state;
    Encoder *encoder = queue_writer_encoder(queue->writer);
    write_rows(queue, 10, 1, 0);
    for (uint32_t oid = 1000; encoder_definition_bytes(encoder) < 1536 * 1024; oid++) {
        const Table *table = sample_table(oid, 'd', "public.other body:text");
        const Entry row = {.kind = ENTRY_INSERT, .table = table, .new_row = &(Value){.state = VALUE_NULL}};
        assert_succeeds(encoder_add(encoder, &row, &error));
        table_release(table);
    }
    commit(queue);
    write_transaction(queue, 20, A_WHOLE_FILE);
    assert_int_equal(count_files(queue), 1);
    write_transaction(queue, 30, A_WHOLE_FILE / 2);
    assert_int_equal(count_files(queue), 2);
    write_transaction(queue, 40, A_WHOLE_FILE);
    assert_int_equal(count_files(queue), 3);
    assert_reads(queue, "10 20 30 40");
}

#define WITH_QUEUE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_QUEUE(a_reader_sees_only_whole_transactions),
        WITH_QUEUE(a_reader_starts_anywhere),
        WITH_QUEUE(a_purged_or_missing_file_is_never_passed_over),
        WITH_QUEUE(a_torn_tail_is_cut_off),
        WITH_QUEUE(damage_is_named),
        WITH_QUEUE(a_file_shorter_than_was_synced_is_refused),
        WITH_QUEUE(commits_must_rise),
        WITH_QUEUE(a_reader_ahead_of_a_cut_back_gets_nothing_twice),
        WITH_QUEUE(a_transaction_that_is_written_again_is_read_on),
        WITH_QUEUE(a_reader_waits_for_a_running_capture_to_write_a_transaction_again),
        WITH_QUEUE(a_transaction_that_is_taken_back_fails_its_reader),
        WITH_QUEUE(a_transaction_that_comes_back_different_fails_its_reader),
        WITH_QUEUE(searches_find_times_and_commits),
        WITH_QUEUE(a_position_holds_the_files_after_it),
        WITH_QUEUE(a_reader_at_the_end_learns_whether_more_is_at_hand),
        WITH_QUEUE(a_file_with_many_definitions_grows_larger),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
