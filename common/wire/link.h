/* Frames over a transport, with deadlines. After any failure only link_close() is allowed. */
#pragma once

#include "common/json/tree.h"
#include "common/wire/frame.h"
#include "common/wire/transport.h"

typedef struct Link Link;

enum {
    LINK_MAX_OTHERS = 3
};

/* Takes the transport. A call fails if the other end makes no progress for timeout_ms, or soon after a stop request. */
Link *link_new(Transport *transport, int64_t timeout_ms, int compression_level);
void link_close(Link *link); /* accepts NULL */
void link_set_timeout(Link *link, int64_t timeout_ms);
/* stalled is called a few times a second while a call has to wait. It must not use the link. */
void link_set_stalled(Link *link, void (*stalled)(void *context), void *context);

MUST_CHECK bool link_send(Link *link, FrameKind kind, const void *payload, size_t size, Error *error);
/* For frames that another thread encodes, with a codec that the caller frees. */
FrameCodec *link_codec_new(const Link *link);
MUST_CHECK bool link_send_encoded(Link *link, const Buffer *frames, Error *error);
/* Takes the reference. */
MUST_CHECK bool link_send_tree(Link *link, FrameKind kind, json_t *tree, Error *error);
/* Tells the other end why the connection ends, if it is still there. */
void link_send_error(Link *link, const Error *reason);

/* These lend a frame until the next one is taken, and fail with the other end's own error if it sends one.
 * link_poll() does not wait: frame->kind is 0 if none has come. */
MUST_CHECK bool link_poll(Link *link, Frame *frame, Error *error);
MUST_CHECK bool link_receive(Link *link, Frame *frame, Error *error);
/* Waits for the link, for the other descriptors, whose revents it sets, or for a signal. Call it after link_poll() has
 * found nothing. It returns in time for link_keep_alive(), and says whether the link should be polled again. */
bool link_wait(Link *link, struct pollfd *others, size_t count, int64_t timeout_ms);
/* For an end that is busy or idle with no answer due. It pings if it has been silent for a quarter of the timeout. */
MUST_CHECK bool link_keep_alive(Link *link, Error *error);
int64_t link_ping_due_in(const Link *link);
/* Fails if the other end has been silent for the timeout. Call it after link_poll() has found nothing. */
MUST_CHECK bool link_check_alive(const Link *link, Error *error);

/* The object that a frame holds, which the caller owns; NULL if it is malformed. */
MUST_CHECK json_t *frame_tree(const Frame *frame, Error *error);
json_t *error_to_tree(const Error *error);
/* Returns false. The message is never empty, whatever the tree holds. */
bool error_from_tree(const json_t *tree, Error *error);
