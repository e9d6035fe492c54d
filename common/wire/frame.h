/* The protocol's frames, version 1. docs/protocol.md has each kind's payload. Integers are little-endian.
 *
 *   frame   0xB7, version u8, kind u8, flags u8, stored size u32, plain size u32, CRC-32C u32, stored payload
 *
 * The CRC covers the 12 bytes before it and the stored payload. With flag 1 that is one zstd frame. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_SIZE = 16,
    FRAME_MAX_PAYLOAD = 2 << 20,
    FRAME_CHUNK_SIZE = 256 * 1024, /* what senders cut bulk data into */
    BUILD_HEADER_SIZE = 9,         /* BuildFileKind u8, two u32 that say which file */
};

/* These numbers are sent. The receiver only ever answers, in order, and ends the connection after FRAME_ERROR. */
typedef enum {
    FRAME_ERROR = 1,
    FRAME_HELLO = 2,  /* answered by FRAME_RESULT, as every request but FRAME_ASK is */
    FRAME_RESULT = 3, /* has a member "refusal" if the request was turned down */
    FRAME_ASK = 4,    /* answered by FRAME_INVENTORY */
    FRAME_INVENTORY = 5,
    FRAME_HISTORY = 6,
    FRAME_LOG_BEGIN = 7, /* not answered, nor is any _DATA */
    FRAME_LOG_DATA = 8,
    FRAME_LOG_END = 9,
    FRAME_LOG_DIGEST = 10,
    FRAME_LIVE_DATA = 11,
    FRAME_BUILD_BEGIN = 12,
    FRAME_BUILD_DATA = 13,
    FRAME_BUILD_END = 14,
    FRAME_QUEUE_BEGIN = 15,
    FRAME_QUEUE_DATA = 16,
    FRAME_QUEUE_SHOW = 17, /* not answered */
    FRAME_QUEUE_SYNC = 18,
    FRAME_PING = 19, /* either way, at any time; not answered */
} FrameKind;

/* Which file of a build a FRAME_BUILD_DATA belongs to. */
typedef enum {
    BUILD_FILE_CATALOG = 1,
    BUILD_FILE_XACT = 2,
    BUILD_FILE_LOG = 3, /* of timeline 1; the two numbers are the rest of its name */
} BuildFileKind;

typedef struct {
    FrameKind kind; /* 0 for no frame */
    const uint8_t *payload;
    size_t size;
} Frame;

/* Keeps zstd's contexts between frames. */
typedef struct FrameCodec FrameCodec;

FrameCodec *frame_codec_new(int compression_level);
void frame_codec_free(FrameCodec *codec); /* accepts NULL */

/* Appends a frame. size is at most FRAME_MAX_PAYLOAD. */
void frame_encode(FrameCodec *codec, Buffer *out, FrameKind kind, const void *payload, size_t size);
/* Takes one frame off the front of some bytes; *used is 0 if it is not all there yet. The payload is borrowed from the
 * bytes or the codec, until the next call. */
MUST_CHECK bool frame_decode(FrameCodec *codec, const uint8_t *bytes, size_t size, Frame *frame, size_t *used,
                             Error *error);
/* ERROR_CORRUPT for a frame that is malformed or out of place. Returns false. */
bool frame_refuse(const Frame *frame, Error *error);
