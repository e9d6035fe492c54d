#include "common/wire/frame.h"

#include "common/base/crc32c.h"
#include "common/base/cursor.h"

#include <ctype.h>
#include <stdlib.h>
#include <zstd.h>

enum {
    FRAME_MAGIC = 0xB7,
    FLAG_COMPRESSED = 1,
    CRC_OFFSET = 12,
    /* Below this, encrypting the bytes costs less than compressing them. */
    COMPRESS_FROM = 4096,
    /* A log's matches lie in the last few records. A table that holds only those takes a quarter less time. */
    QUICK_HASH_BITS = 10,
    QUICK_SHORTEST_MATCH = 7,
};

static const char RELEASE_HINT[] = "Check that both hosts run the same release of placer.";

struct FrameCodec {
    int level;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    Buffer plain;
};

FrameCodec *frame_codec_new(int compression_level)
{
    FrameCodec *codec = memory_zeroed(1, sizeof *codec);
    codec->level = compression_level;
    return codec;
}

void frame_codec_free(FrameCodec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_free(&codec->plain);
    free(codec);
}

static ZSTD_CCtx *new_compressor(int level)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (compressor)
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    if (compressor && level < 0) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, QUICK_HASH_BITS);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, QUICK_SHORTEST_MATCH);
    }
    return compressor;
}

/* The compressed size, or 0 if the payload should go as it is. */
static size_t compress_into(FrameCodec *codec, uint8_t *out, const void *payload, size_t size)
{
    if (size < COMPRESS_FROM || (!codec->compressor && !(codec->compressor = new_compressor(codec->level))))
        return 0;
    const size_t result = ZSTD_compress2(codec->compressor, out, size - 1, payload, size);
    return ZSTD_isError(result) ? 0 : result;
}

static uint32_t checksum(const uint8_t *frame, size_t stored)
{
    return crc32c(crc32c(0, frame, CRC_OFFSET), frame + FRAME_HEADER_SIZE, stored);
}

void frame_encode(FrameCodec *codec, Buffer *out, FrameKind kind, const void *payload, size_t size)
{
    uint8_t *frame = buffer_reserve(out, FRAME_HEADER_SIZE + size);
    const size_t compressed = compress_into(codec, frame + FRAME_HEADER_SIZE, payload, size);
    const size_t stored = compressed > 0 ? compressed : size;
    if (compressed == 0 && size > 0)
        memcpy(frame + FRAME_HEADER_SIZE, payload, size);
    buffer_add_u8(out, FRAME_MAGIC);
    buffer_add_u8(out, PROTOCOL_VERSION);
    buffer_add_u8(out, (uint8_t)kind);
    buffer_add_u8(out, compressed > 0 ? FLAG_COMPRESSED : 0);
    buffer_add_u32(out, (uint32_t)stored);
    buffer_add_u32(out, (uint32_t)size);
    buffer_add_u32(out, checksum(frame, stored));
    out->size += stored;
}

static bool refuse_stranger(const uint8_t *bytes, size_t size, Error *error)
{
    char words[61] = {0};
    for (size_t i = 0; i < size && i < sizeof words - 1 && bytes[i] != '\n'; i++)
        words[i] = isprint(bytes[i]) ? (char)bytes[i] : '?';
    return error_set(error, ERROR_CONFIG,
                     "The key's line in authorized_keys must force `placer receive -D HOME`, and that user's shell "
                     "must print nothing when it starts.",
                     "the other end does not speak placer's protocol: it sent \"%s\"", words);
}

static bool decompress(FrameCodec *codec, Frame *frame, size_t plain, Error *error)
{
    if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
        return error_set(error, ERROR_TRANSIENT, NULL, "could not decompress a frame: out of memory");
    uint8_t *out = buffer_reserve(&codec->plain, plain);
    if (ZSTD_decompressDCtx(codec->decompressor, out, plain, frame->payload, frame->size) != plain)
        return frame_refuse(frame, error);
    frame->payload = out;
    frame->size = plain;
    return true;
}

bool frame_decode(FrameCodec *codec, const uint8_t *bytes, size_t size, Frame *frame, size_t *used, Error *error)
{
    *frame = (Frame){0};
    *used = 0;
    if (size > 0 && bytes[0] != FRAME_MAGIC)
        return refuse_stranger(bytes, size, error);
    if (size < FRAME_HEADER_SIZE)
        return true;
    if (bytes[1] != PROTOCOL_VERSION)
        return error_set(error, ERROR_UNSUPPORTED, RELEASE_HINT,
                         "the other end speaks version %d of the protocol, and this one version %d", bytes[1],
                         PROTOCOL_VERSION);
    const uint8_t flags = bytes[3];
    const size_t stored = load_u32(bytes + 4);
    const size_t plain = load_u32(bytes + 8);
    if (stored > FRAME_MAX_PAYLOAD || plain > FRAME_MAX_PAYLOAD)
        return error_set(error, ERROR_CORRUPT, RELEASE_HINT, "a frame is larger than the limit of %d bytes",
                         FRAME_MAX_PAYLOAD);
    if (size - FRAME_HEADER_SIZE < stored)
        return true;
    if (checksum(bytes, stored) != load_u32(bytes + CRC_OFFSET))
        return error_set(error, ERROR_CORRUPT, NULL, "a frame was damaged on its way: its checksum is wrong");
    *frame = (Frame){bytes[2], bytes + FRAME_HEADER_SIZE, stored};
    *used = FRAME_HEADER_SIZE + stored;
    if (frame->kind == 0 || flags > FLAG_COMPRESSED || (flags == 0 && stored != plain))
        return frame_refuse(frame, error);
    return flags == 0 || decompress(codec, frame, plain, error);
}

bool frame_refuse(const Frame *frame, Error *error)
{
    return error_set(error, ERROR_CORRUPT, RELEASE_HINT, "a frame of kind %d is malformed or out of place",
                     (int)frame->kind);
}
