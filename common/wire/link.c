#include "common/wire/link.h"

#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/json/encoded.h"

#include <errno.h>
#include <stdlib.h>

enum {
    READ_SIZE = 256 * 1024,
    STALL_SLICE_MS = 250,
    STOP_GRACE_MS = 1000,
};

struct Link {
    Transport *transport;
    FrameCodec *codec;
    int compression_level;
    int64_t timeout_ms;
    Buffer input;
    size_t taken; /* of the input */
    Buffer output;
    int64_t spoke_at;
    int64_t heard_at;
    int64_t stopping_since;
    void (*stalled)(void *context);
    void *stalled_context;
};

Link *link_new(Transport *transport, int64_t timeout_ms, int compression_level)
{
    Link *link = memory_alloc(sizeof *link);
    *link = (Link){.transport = transport,
                   .codec = frame_codec_new(compression_level),
                   .compression_level = compression_level,
                   .timeout_ms = timeout_ms};
    link->spoke_at = link->heard_at = clock_ms();
    buffer_reserve(&link->input, READ_SIZE);
    return link;
}

void link_close(Link *link)
{
    if (!link)
        return;
    link->transport->close(link->transport);
    frame_codec_free(link->codec);
    buffer_free(&link->input);
    buffer_free(&link->output);
    free(link);
}

void link_set_timeout(Link *link, int64_t timeout_ms)
{
    link->timeout_ms = timeout_ms;
}

void link_set_stalled(Link *link, void (*stalled)(void *context), void *context)
{
    link->stalled = stalled;
    link->stalled_context = context;
}

static bool check_deadline(const Link *link, int64_t since, Error *error)
{
    if (clock_ms() - since <= link->timeout_ms)
        return true;
    error_set(error, ERROR_TRANSIENT, "Check the network, and the load on the other host.",
              "the connection timed out: nothing has moved for %s", duration_text(link->timeout_ms).text);
    error->system_code = ETIMEDOUT;
    return false;
}

static bool await_progress(Link *link, bool writing, int64_t since, Error *error)
{
    const int64_t now = clock_ms();
    if (stop_requested() && link->stopping_since == 0)
        link->stopping_since = now;
    if (link->stopping_since != 0 && now - link->stopping_since > STOP_GRACE_MS)
        return error_set(error, ERROR_TRANSIENT, NULL, "stopped before the other end had answered");
    if (!check_deadline(link, since, error))
        return false;
    if (link->stalled)
        link->stalled(link->stalled_context);
    struct pollfd interest = link->transport->interest(link->transport, writing);
    poll(&interest, 1, STALL_SLICE_MS);
    return true;
}

/* When the other end has hung up, what it said first is the better error. */
static bool prefer_last_words(Link *link, Error *error)
{
    Frame frame = {0};
    Error last = {0};
    while (link_poll(link, &frame, &last) && frame.kind != 0)
        continue;
    if (last.kind != 0)
        *error = last;
    return false;
}

bool link_send(Link *link, FrameKind kind, const void *payload, size_t size, Error *error)
{
    if (size > FRAME_MAX_PAYLOAD)
        return error_set(error, ERROR_UNSUPPORTED, NULL, "cannot send a message of %s", size_text(size).text);
    buffer_clear(&link->output);
    frame_encode(link->codec, &link->output, kind, payload, size);
    return link_send_encoded(link, &link->output, error);
}

FrameCodec *link_codec_new(const Link *link)
{
    return frame_codec_new(link->compression_level);
}

bool link_send_encoded(Link *link, const Buffer *frames, Error *error)
{
    int64_t since = 0;
    for (size_t sent = 0, put = 0; sent < frames->size; sent += put) {
        if (!link->transport->write(link->transport, frames->data + sent, frames->size - sent, &put, error))
            return prefer_last_words(link, error);
        since = put > 0 ? 0 : since ? since : clock_ms();
        if (put == 0 && !await_progress(link, true, since, error))
            return false;
    }
    link->spoke_at = clock_ms();
    return true;
}

bool link_send_tree(Link *link, FrameKind kind, json_t *tree, Error *error)
{
    Buffer payload = {0};
    tree_encode(&payload, tree);
    json_decref(tree);
    const bool done = link_send(link, kind, payload.data, payload.size, error);
    buffer_free(&payload);
    return done;
}

void link_send_error(Link *link, const Error *reason)
{
    Error ignored = {0};
    if (!link_send_tree(link, FRAME_ERROR, error_to_tree(reason), &ignored))
        return;
    /* Hanging up on a sender that is still writing could lose the message. */
    const int64_t since = clock_ms();
    for (size_t got = 0; clock_ms() - since < STOP_GRACE_MS;) {
        if (!link->transport->read(link->transport, link->input.data, READ_SIZE, &got, &ignored) ||
            (got == 0 && !await_progress(link, false, since, &ignored)))
            return;
    }
}

static bool fill(Link *link, size_t *got, Error *error)
{
    Buffer *input = &link->input;
    if (link->taken > 0) {
        memmove(input->data, input->data + link->taken, input->size - link->taken);
        input->size -= link->taken;
        link->taken = 0;
    }
    if (!link->transport->read(link->transport, buffer_reserve(input, READ_SIZE), READ_SIZE, got, error))
        return false;
    input->size += *got;
    if (*got > 0)
        link->heard_at = clock_ms();
    return true;
}

static bool raise_error(const Frame *frame, Error *error)
{
    json_t *tree = frame_tree(frame, error);
    if (tree)
        error_from_tree(tree, error);
    json_decref(tree);
    return false;
}

bool link_poll(Link *link, Frame *frame, Error *error)
{
    for (size_t got = 1, used = 0; got > 0;) {
        if (!frame_decode(link->codec, link->input.data + link->taken, link->input.size - link->taken, frame, &used,
                          error))
            return false;
        link->taken += used;
        if (used > 0 && frame->kind != FRAME_PING)
            return frame->kind != FRAME_ERROR || raise_error(frame, error);
        if (used == 0 && !fill(link, &got, error))
            return false;
    }
    return true;
}

bool link_receive(Link *link, Frame *frame, Error *error)
{
    for (const int64_t began = clock_ms();;) {
        if (!link_poll(link, frame, error))
            return false;
        if (frame->kind != 0)
            return true;
        if (!await_progress(link, false, link->heard_at > began ? link->heard_at : began, error))
            return false;
    }
}

int64_t link_ping_due_in(const Link *link)
{
    return link->spoke_at + link->timeout_ms / 4 - clock_ms();
}

bool link_wait(Link *link, struct pollfd *others, size_t count, int64_t timeout_ms)
{
    struct pollfd all[2 + LINK_MAX_OTHERS] = {
        link->transport->interest(link->transport, false),
        {.fd = signals_descriptor(), .events = POLLIN},
    };
    for (size_t i = 0; i < count; i++)
        all[2 + i] = (struct pollfd){.fd = others[i].fd, .events = others[i].events};
    const int64_t until_ping = link_ping_due_in(link);
    timeout_ms = timeout_ms < until_ping ? timeout_ms : until_ping;
    poll(all, 2 + count, timeout_ms > 0 ? (int)timeout_ms : 0);
    if (all[1].revents != 0)
        signals_acknowledge();
    for (size_t i = 0; i < count; i++)
        others[i].revents = all[2 + i].revents;
    return all[0].revents != 0;
}

bool link_keep_alive(Link *link, Error *error)
{
    return link_ping_due_in(link) > 0 || link_send(link, FRAME_PING, NULL, 0, error);
}

bool link_check_alive(const Link *link, Error *error)
{
    return check_deadline(link, link->heard_at, error);
}

json_t *frame_tree(const Frame *frame, Error *error)
{
    Cursor cursor = cursor_over(frame->payload, frame->size);
    json_t *tree = tree_decode(&cursor);
    if (json_is_object(tree) && cursor.left == 0)
        return tree;
    json_decref(tree);
    frame_refuse(frame, error);
    return NULL;
}

json_t *error_to_tree(const Error *error)
{
    json_t *tree = json_object();
    tree_set_int(tree, "kind", error->kind);
    tree_set_text(tree, "message", error->message);
    tree_set_text(tree, "hint", error->hint);
    return tree;
}

bool error_from_tree(const json_t *tree, Error *error)
{
    const int64_t number = tree_int(tree, "kind");
    const ErrorKind kind = number >= ERROR_CONFIG && number <= ERROR_FAILED ? (ErrorKind)number : ERROR_FAILED;
    const char *message = tree_text_or_empty(tree, "message");
    if (!message[0])
        return error_set(error, kind, "Look for the cause in the logs on both hosts.",
                         "a failure was reported without its reason");
    return error_set(error, kind, tree_text(tree, "hint"), "%s", message);
}
