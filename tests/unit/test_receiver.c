/* The receiver on a real home, with senders that no shipper would be. */
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "miner/receive/log_store.h"
#include "tests/unit/check.h"
#include "tests/unit/conversation.h"
#include "tests/unit/sample_segment.h"

#include <stdlib.h>

static const char SOURCE[] = "{\"format_version\": 1, \"system_id\": \"7\", \"segment_size\": 1048576}";
static const SegmentId THIRD = {1, (Scn)3 * SEGMENT_SIZE_MIN};

typedef struct {
    char home[32];
    Conversation talk;
    SampleSegment segment;
    SampleSegment other; /* starts with the same record */
} Scene;

static int set_up(void **state)
{
    Scene *scene = *state = memory_alloc(sizeof *scene);
    *scene = (Scene){.home = "/tmp/placer-unit-XXXXXX", .segment = {.id = THIRD}, .other = {.id = THIRD}};
    assert_non_null(mkdtemp(scene->home));
    assert_succeeds(home_create(scene->home, &error) && file_replace(path_format("%s/source.json", scene->home).text,
                                                                     SOURCE, strlen(SOURCE), false, &error));
    sample_segment_add(&scene->segment, 96, 1);
    sample_segment_add(&scene->other, 96, 1);
    sample_segment_add(&scene->segment, 20000, 2);
    sample_segment_add(&scene->other, 20000, 3);
    return 0;
}

static int tear_down(void **state)
{
    Scene *scene = *state;
    assert_succeeds(folder_remove(scene->home, &error));
    conversation_free(&scene->talk);
    buffer_free(&scene->segment.bytes);
    buffer_free(&scene->other.bytes);
    free(scene);
    return 0;
}

static void say(Scene *scene, FrameKind kind, const char *text)
{
    assert_true(conversation_say_json(&scene->talk, kind, text));
}

static void greet(Scene *scene)
{
    say(scene, FRAME_HELLO, "{\"sender\": \"a\", \"timeout_ms\": 60000}");
}

static void lead(Scene *scene)
{
    greet(scene);
    say(scene, FRAME_ASK, "{\"agent\": {}}");
}

static void stream(Scene *scene, const SampleSegment *segment, size_t from, size_t to)
{
    Buffer payload = {0};
    buffer_add_u32(&payload, THIRD.timeline);
    buffer_add_u64(&payload, THIRD.start + from);
    buffer_add(&payload, segment->bytes.data + from, to - from);
    conversation_say(&scene->talk, FRAME_LIVE_DATA, payload.data, payload.size);
    buffer_free(&payload);
}

static void upload(Scene *scene, const SampleSegment *segment)
{
    say(scene, FRAME_LOG_BEGIN,
        "{\"timeline\": 1, \"start\": \"0/300000\", \"system_id\": \"7\", \"segment_size\": 1048576}");
    conversation_say(&scene->talk, FRAME_LOG_DATA, segment->bytes.data, segment->bytes.size);
    say(scene, FRAME_LOG_END, "{}");
}

static bool play(Scene *scene, Error *error)
{
    return conversation_play(&scene->talk, scene->home, error);
}

/* With NULL, it must have been accepted. */
static void expect_refusal(Scene *scene, const char *words)
{
    assert_succeeds(play(scene, &error));
    json_t *answer = conversation_last_answer(&scene->talk);
    const char *message = tree_text_or_empty(json_object_get(answer, "refusal"), "message");
    if (words)
        assert_contains(message, words);
    else
        assert_string_equal(message, "");
    json_decref(answer);
}

static void expect_stored(const Scene *scene, LogState state, const SampleSegment *segment, size_t size)
{
    Buffer stored = {0};
    assert_succeeds(
        file_load(log_store_path(scene->home, THIRD, SEGMENT_SIZE_MIN, state).text, SEGMENT_SIZE_MIN, &stored, &error));
    assert_int_equal(stored.size, state == LOG_WHOLE ? SEGMENT_SIZE_MIN : size);
    assert_memory_equal(stored.data, segment->bytes.data, size);
    buffer_free(&stored);
}

TEST(a_frame_out_of_place_ends_the_connection)
{
    Scene *scene = *state;
    say(scene, FRAME_ASK, "{}");
    assert_refused(play(scene, &error), ERROR_CORRUPT, "out of place");
    static const FrameKind KINDS[] = {FRAME_RESULT,     FRAME_LOG_DATA,   FRAME_LIVE_DATA,
                                      FRAME_BUILD_DATA, FRAME_QUEUE_DATA, FRAME_QUEUE_SHOW,
                                      FRAME_QUEUE_SYNC, FRAME_LOG_BEGIN,  (FrameKind)200};
    for (size_t i = 0; i < LENGTH_OF(KINDS); i++) {
        greet(scene);
        conversation_say(&scene->talk, KINDS[i], scene->segment.bytes.data, 64);
        assert_refused(play(scene, &error), ERROR_CORRUPT, "out of place");
    }
}

TEST(a_sender_that_gives_up_always_leaves_a_reason)
{
    Scene *scene = *state;
    greet(scene);
    say(scene, FRAME_ERROR, "{\"kind\": 3, \"message\": \"the archive is unreadable\"}");
    assert_refused(play(scene, &error), ERROR_IO, "the archive is unreadable");
    static const char *const MUTE[] = {"{}", "{\"message\": \"\"}", "{\"message\": 5}"};
    for (size_t i = 0; i < LENGTH_OF(MUTE); i++) {
        greet(scene);
        say(scene, FRAME_ERROR, MUTE[i]);
        assert_refused(play(scene, &error), ERROR_FAILED, "without its reason");
    }
}

TEST(a_request_that_makes_no_sense_is_refused)
{
    Scene *scene = *state;
    static const struct {
        FrameKind kind;
        const char *request;
        const char *words;
    } CASES[] = {
        {FRAME_HELLO, "{\"timeout_ms\": 60000}", "repeated"},
        {FRAME_HISTORY, "{\"timeline\": 1, \"text\": \"\"}", "no possible"},
        {FRAME_HISTORY, "{\"timeline\": 2, \"text\": \"../x\"}", "damaged"},
        {FRAME_HISTORY, "{\"timeline\": 2, \"text\": \"1 0/1\", \"system_id\": \"8\"}", "another cluster"},
        {FRAME_LOG_DIGEST, "{\"timeline\": 1, \"start\": \"0/1\"}", "no possible"},
        {FRAME_LOG_END, "{}", "not begun"},
        {FRAME_BUILD_BEGIN, "{}", "no position"},
        {FRAME_BUILD_END, "{}", "not begun"},
        {FRAME_QUEUE_BEGIN, "{\"source\": {\"system_id\": \"8\"}}", "serves cluster 7"},
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        greet(scene);
        say(scene, CASES[i].kind, CASES[i].request);
        expect_refusal(scene, CASES[i].words);
    }
}

TEST(a_stream_may_repeat_but_not_skip)
{
    Scene *scene = *state;
    lead(scene);
    stream(scene, &scene->segment, 0, 1000);
    stream(scene, &scene->segment, 500, 9000);
    stream(scene, &scene->segment, 9001, 9100);
    assert_refused(play(scene, &error), ERROR_TRANSIENT, "start again");
    expect_stored(scene, LOG_PARTIAL, &scene->segment, 9000);

    sample_segment_switch(&scene->segment);
    lead(scene);
    stream(scene, &scene->segment, 8192, scene->segment.bytes.size);
    assert_succeeds(play(scene, &error));
    expect_stored(scene, LOG_WHOLE, &scene->segment, scene->segment.bytes.size);
}

TEST(half_a_record_gives_way_and_a_whole_one_does_not)
{
    Scene *scene = *state;
    const size_t first_record = SEGMENT_HEADER_SIZE + 24 + 96;
    const size_t size = scene->segment.bytes.size;
    lead(scene);
    stream(scene, &scene->segment, 0, 9000);
    stream(scene, &scene->other, 8192, size);
    assert_refused(play(scene, &error), ERROR_TRANSIENT, "start again");
    expect_stored(scene, LOG_PARTIAL, &scene->segment, first_record);

    lead(scene);
    stream(scene, &scene->other, 0, size);
    stream(scene, &scene->segment, 16384, size);
    assert_refused(play(scene, &error), ERROR_FAILED, "differs");
    expect_stored(scene, LOG_PARTIAL, &scene->other, size);
}

TEST(an_archived_log_has_to_agree_with_what_was_streamed)
{
    Scene *scene = *state;
    lead(scene);
    stream(scene, &scene->segment, 0, scene->segment.bytes.size);
    upload(scene, &scene->segment);
    expect_refusal(scene, "is short");

    sample_segment_switch(&scene->segment);
    sample_segment_switch(&scene->other);
    greet(scene);
    upload(scene, &scene->other);
    expect_refusal(scene, "differs");
    greet(scene);
    upload(scene, &scene->segment);
    expect_refusal(scene, NULL);
    expect_stored(scene, LOG_WHOLE, &scene->segment, scene->segment.bytes.size);
    assert_false(path_exists(log_store_path(scene->home, THIRD, SEGMENT_SIZE_MIN, LOG_PARTIAL).text));
}

#define WITH_HOME(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_HOME(a_frame_out_of_place_ends_the_connection),
        WITH_HOME(a_sender_that_gives_up_always_leaves_a_reason),
        WITH_HOME(a_request_that_makes_no_sense_is_refused),
        WITH_HOME(a_stream_may_repeat_but_not_skip),
        WITH_HOME(half_a_record_gives_way_and_a_whole_one_does_not),
        WITH_HOME(an_archived_log_has_to_agree_with_what_was_streamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
