#include "tests/unit/conversation.h"

#include "common/json/encoded.h"
#include "miner/receive/receiver.h"

#include <errno.h>

typedef struct {
    Transport transport;
    Cursor input;
    Buffer *output;
} Playback;

void conversation_say(Conversation *conversation, FrameKind kind, const void *payload, size_t size)
{
    FrameCodec *codec = frame_codec_new(1);
    frame_encode(codec, &conversation->said, kind, payload, size);
    frame_codec_free(codec);
}

bool conversation_say_json(Conversation *conversation, FrameKind kind, const char *text)
{
    json_t *tree = json_loads(text, 0, NULL);
    if (!tree)
        return false;
    Buffer payload = {0};
    tree_encode(&payload, tree);
    conversation_say(conversation, kind, payload.data, payload.size);
    buffer_free(&payload);
    json_decref(tree);
    return true;
}

static bool play_read(Transport *transport, void *bytes, size_t size, size_t *got, Error *error)
{
    Cursor *input = &((Playback *)transport)->input;
    *got = size < input->left ? size : input->left;
    if (*got > 0) {
        memcpy(bytes, cursor_take(input, *got), *got);
        return true;
    }
    error_set(error, ERROR_TRANSIENT, NULL, "the conversation is over");
    error->system_code = ECONNRESET;
    return false;
}

static bool play_write(Transport *transport, const void *bytes, size_t size, size_t *put, Error *error)
{
    (void)error;
    buffer_add(((Playback *)transport)->output, bytes, size);
    *put = size;
    return true;
}

static void play_close(Transport *transport)
{
    (void)transport;
}

static uint64_t no_min_free(const char *home)
{
    (void)home;
    return 0;
}

bool conversation_play(Conversation *conversation, const char *home, Error *error)
{
    /* It never has to wait, so it needs no interest(). */
    Playback playback = {
        .transport = {.read = play_read, .write = play_write, .close = play_close},
        .input = cursor_over(conversation->said.data, conversation->said.size),
        .output = &conversation->answered,
    };
    buffer_clear(&conversation->answered);
    Link *link = link_new(&playback.transport, RECEIVER_GREETING_TIMEOUT_MS, 1);
    const bool served = receiver_serve(home, no_min_free, link, error);
    link_close(link);
    buffer_clear(&conversation->said);
    return served;
}

json_t *conversation_last_answer(const Conversation *conversation)
{
    const Buffer *bytes = &conversation->answered;
    FrameCodec *codec = frame_codec_new(1);
    json_t *last = NULL;
    Frame frame;
    Error ignored = {0};
    for (size_t at = 0, used = 0;
         at < bytes->size && frame_decode(codec, bytes->data + at, bytes->size - at, &frame, &used, &ignored);
         at += used) {
        if (frame.kind == FRAME_PING)
            continue;
        json_decref(last);
        last = frame_tree(&frame, &ignored);
    }
    frame_codec_free(codec);
    return last;
}

void conversation_free(Conversation *conversation)
{
    buffer_free(&conversation->said);
    buffer_free(&conversation->answered);
}
