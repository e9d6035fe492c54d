/* Frames, the inventory's arithmetic, timeline histories and the check of a segment's bytes. */
#include "common/wal/check.h"
#include "common/wire/frame.h"
#include "common/wire/inventory.h"
#include "common/wire/news.h"
#include "shipper/source/lag_target.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_segment.h"

static const Scn MB = SEGMENT_SIZE_MIN;
static const SegmentId THIRD = {1, (Scn)3 * SEGMENT_SIZE_MIN};

TEST(a_frame_is_whole_or_waited_for_or_refused)
{
    static const uint8_t PAYLOAD[10000] = {1, 2, 3};
    FrameCodec *codec = frame_codec_new(1);
    Buffer wire = {0};
    Frame frame;
    size_t used = 0;
    frame_encode(codec, &wire, FRAME_LOG_DATA, PAYLOAD, sizeof PAYLOAD);
    assert_true(wire.size < 100);
    for (size_t size = 0; size <= wire.size; size++) {
        assert_succeeds(frame_decode(codec, wire.data, size, &frame, &used, &error));
        assert_int_equal(used, size == wire.size ? size : 0);
    }
    assert_int_equal(frame.size, sizeof PAYLOAD);
    assert_memory_equal(frame.payload, PAYLOAD, sizeof PAYLOAD);
    for (size_t bit = 0; bit < wire.size * 8; bit++) {
        Error error = {0};
        wire.data[bit / 8] ^= 1 << bit % 8;
        assert_true(!frame_decode(codec, wire.data, wire.size, &frame, &used, &error) || used == 0);
        wire.data[bit / 8] ^= 1 << bit % 8;
    }
    buffer_set_u32(&wire, 8, FRAME_MAX_PAYLOAD + 1);
    assert_refused(frame_decode(codec, wire.data, FRAME_HEADER_SIZE, &frame, &used, &error), ERROR_CORRUPT, "limit");
    wire.data[1] = PROTOCOL_VERSION + 1;
    assert_refused(frame_decode(codec, wire.data, wire.size, &frame, &used, &error), ERROR_UNSUPPORTED, "version 2");
    buffer_free(&wire);
    frame_codec_free(codec);
}

static bool parse(uint32_t timeline, const char *text, History *history, Error *error)
{
    return history_parse(timeline, text, strlen(text), history, error);
}

TEST(a_history_says_which_file_to_read)
{
    History history;
    assert_succeeds(parse(4, "1\t0/380000\tfirst\n\n# a note\n3\t0/500000\tsecond\n", &history, &error));
    assert_int_equal(history_timeline_at(&history, 3 * MB), 1);
    assert_int_equal(history_file_timeline(&history, 3 * MB, SEGMENT_SIZE_MIN), 3);
    assert_int_equal(history_file_timeline(&history, 4 * MB, SEGMENT_SIZE_MIN), 3);
    assert_int_equal(history_file_timeline(&history, 5 * MB, SEGMENT_SIZE_MIN), 4);
    assert_null(history_span(&history, 2));
    history_free(&history);
    static const char *const BAD[] = {"", "1\n", "1\tsoon\n", "3\t0/1\n", "2\t0/1\n1\t0/2\n"};
    for (size_t i = 0; i < LENGTH_OF(BAD); i++)
        assert_refused(parse(3, BAD[i], &history, &error), ERROR_CORRUPT, "00000003.history");
}

TEST(what_is_missing_goes_by_the_history)
{
    HeldRange ranges[] = {{1, MB, 5 * MB}, {2, 4 * MB, 6 * MB + 100}};
    Inventory inventory = {.segment_size = SEGMENT_SIZE_MIN, .ranges = ranges, .range_count = LENGTH_OF(ranges)};
    History history;
    assert_succeeds(parse(2, "1\t0/380000\n", &history, &error));
    const SegmentId fork = inventory_next_missing(&inventory, &history, MB + 40);
    assert_true(fork.timeline == 2 && fork.start == 3 * MB);
    const SegmentId tail = inventory_next_missing(&inventory, &history, 4 * MB);
    assert_true(tail.timeline == 2 && tail.start == 6 * MB);
    assert_int_equal(inventory_held(&inventory, tail), 100);
    assert_int_equal(inventory_end(&inventory, &history), 6 * MB + 100);
    inventory.range_count = 1;
    assert_int_equal(inventory_end(&inventory, &history), 0x380000);
    history_free(&history);
}

TEST(a_problem_that_comes_without_words_is_given_some)
{
    json_t *tree = json_pack("{s:{s:i}}", "problem", "kind", ERROR_TRANSIENT);
    const AgentNews news = news_from_tree(tree);
    assert_int_equal(news.problem.kind, ERROR_TRANSIENT);
    assert_contains(news.problem.message, "without its reason");
    assert_contains(news.problem.hint, "log");
    json_decref(tree);
}

static bool check_in_pieces(const Buffer *bytes, size_t piece, SegmentCheck *check, Error *error)
{
    *check = segment_check_start(THIRD, SAMPLE_SYSTEM_ID, SEGMENT_SIZE_MIN);
    for (size_t at = 0; at < bytes->size; at += piece) {
        if (!segment_check_feed(check, bytes->data + at, bytes->size - at < piece ? bytes->size - at : piece, error))
            return false;
    }
    return true;
}

TEST(a_segment_is_checked_in_pieces_of_any_size)
{
    SampleSegment segment = {.id = THIRD};
    for (size_t size = 1; segment.bytes.size < SEGMENT_SIZE_MIN; size = size * 7 % 20011)
        sample_segment_add(&segment, size, (uint8_t)size);
    static const size_t PIECES[] = {1, 23, SEGMENT_PAGE_SIZE, 70001, SEGMENT_SIZE_MIN};
    for (size_t i = 0; i < LENGTH_OF(PIECES); i++) {
        SegmentCheck check = {0};
        assert_succeeds(check_in_pieces(&segment.bytes, PIECES[i], &check, &error));
        assert_true(check.closed);
    }
    buffer_free(&segment.bytes);
}

TEST(any_changed_byte_of_a_record_is_found_and_none_after_the_switch)
{
    SampleSegment segment = {.id = THIRD};
    SegmentCheck check = {0};
    sample_segment_add(&segment, 80, 1);
    sample_segment_add(&segment, 160, 2);
    sample_segment_switch(&segment);
    const size_t end = segment.bytes.size;
    buffer_add_text(&segment.bytes, "left over from the file's earlier life");
    for (size_t at = SEGMENT_HEADER_SIZE; at < segment.bytes.size; at++) {
        Error error = {0};
        segment.bytes.data[at] ^= 0x10;
        assert_int_equal(check_in_pieces(&segment.bytes, 64, &check, &error) && check.closed, at >= end);
        segment.bytes.data[at] ^= 0x10;
    }
    assert_int_equal(check.offset, end);
    buffer_free(&segment.bytes);
}

TEST(only_a_log_with_a_commit_in_it_is_closed_for_lag)
{
    LagTarget target = {0};
    ServerState server = {.end = 3 * MB + 500, .snapshot_hash = 1};
    assert_true(lag_target_is_due(&target, &server, SEGMENT_SIZE_MIN, 1000, 1000));
    lag_target_reset(&target);
    server.end = 4 * MB + 300; /* a checkpoint */
    assert_false(lag_target_is_due(&target, &server, SEGMENT_SIZE_MIN, 1000, 1000));
    server.snapshot_hash = 2;
    assert_false(lag_target_is_due(&target, &server, SEGMENT_SIZE_MIN, 3600000, 1000));
    assert_true(lag_target_is_due(&target, &server, SEGMENT_SIZE_MIN, 1000, 1000));
    server.end = 5 * MB + 40; /* it has filled up */
    assert_false(lag_target_is_due(&target, &server, SEGMENT_SIZE_MIN, 1000, 1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_is_whole_or_waited_for_or_refused),
        cmocka_unit_test(a_history_says_which_file_to_read),
        cmocka_unit_test(what_is_missing_goes_by_the_history),
        cmocka_unit_test(a_problem_that_comes_without_words_is_given_some),
        cmocka_unit_test(a_segment_is_checked_in_pieces_of_any_size),
        cmocka_unit_test(any_changed_byte_of_a_record_is_found_and_none_after_the_switch),
        cmocka_unit_test(only_a_log_with_a_commit_in_it_is_closed_for_lag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
