#include "common/wal/archive.h"

#include "common/base/cursor.h"
#include "common/base/text.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

enum {
    INPUT_SIZE = 128 * 1024,
    GZIP_WINDOW = 16 + MAX_WBITS,
    XZ_MEMORY_LIMIT = 128 << 20, /* twice what `xz -9` needs */
    MAGIC_SIZE = 8,
    SKIPPABLE_MAGIC = 0x184D2A50, /* with any last four bits; its size follows */
    SKIPPABLE_FRAME_LIMIT = 64,
};

static const char *const SUFFIXES[] = {".gz", ".lz4", ".zst", ".zstd", ".xz", ".bz2"};

typedef struct {
    uint8_t *next;
    size_t left;
} Output;

typedef struct {
    uint8_t magic[MAGIC_SIZE];
    size_t magic_size;
    bool (*open)(ArchiveFile *file);
    /* Moves what it can from the input to the output and sets at_frame_end. Returns what is wrong, or NULL. */
    const char *(*step)(ArchiveFile *file, Output *output);
    void (*close)(ArchiveFile *file);
} Codec;

struct ArchiveFile {
    File file;
    uint64_t offset;
    const Codec *codec; /* NULL for a plain file */
    uint8_t *buffer;
    Cursor input;
    bool at_frame_end;
    z_stream gzip;
    LZ4F_dctx *lz4;
    ZSTD_DCtx *zstd;
    lzma_stream xz;
    bz_stream bzip2;
};

static void advance(ArchiveFile *file, size_t consumed, Output *output, size_t produced)
{
    cursor_take(&file->input, consumed);
    output->next += produced;
    output->left -= produced;
}

static bool gzip_open(ArchiveFile *file)
{
    return inflateInit2(&file->gzip, GZIP_WINDOW) == Z_OK;
}

static const char *gzip_step(ArchiveFile *file, Output *output)
{
    z_stream *stream = &file->gzip;
    const uInt room = output->left < UINT_MAX ? (uInt)output->left : UINT_MAX;
    if (file->at_frame_end)
        inflateReset(stream);
    stream->next_in = (Bytef *)file->input.next;
    stream->avail_in = (uInt)file->input.left;
    stream->next_out = output->next;
    stream->avail_out = room;
    const int result = inflate(stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return stream->msg ? stream->msg : zError(result);
    file->at_frame_end = result == Z_STREAM_END;
    advance(file, file->input.left - stream->avail_in, output, room - stream->avail_out);
    return NULL;
}

static void gzip_close(ArchiveFile *file)
{
    inflateEnd(&file->gzip);
}

static bool lz4_open(ArchiveFile *file)
{
    return !LZ4F_isError(LZ4F_createDecompressionContext(&file->lz4, LZ4F_VERSION));
}

static const char *lz4_step(ArchiveFile *file, Output *output)
{
    size_t produced = output->left;
    size_t consumed = file->input.left;
    const size_t result = LZ4F_decompress(file->lz4, output->next, &produced, file->input.next, &consumed, NULL);
    if (LZ4F_isError(result))
        return LZ4F_getErrorName(result);
    file->at_frame_end = result == 0;
    advance(file, consumed, output, produced);
    return NULL;
}

static void lz4_close(ArchiveFile *file)
{
    LZ4F_freeDecompressionContext(file->lz4);
}

static bool zstd_open(ArchiveFile *file)
{
    file->zstd = ZSTD_createDCtx();
    return file->zstd != NULL;
}

static const char *zstd_step(ArchiveFile *file, Output *output)
{
    ZSTD_inBuffer in = {file->input.next, file->input.left, 0};
    ZSTD_outBuffer out = {output->next, output->left, 0};
    const size_t result = ZSTD_decompressStream(file->zstd, &out, &in);
    if (ZSTD_isError(result))
        return ZSTD_getErrorName(result);
    file->at_frame_end = result == 0;
    advance(file, in.pos, output, out.pos);
    return NULL;
}

static void zstd_close(ArchiveFile *file)
{
    ZSTD_freeDCtx(file->zstd);
}

static bool xz_open(ArchiveFile *file)
{
    return lzma_stream_decoder(&file->xz, XZ_MEMORY_LIMIT, LZMA_CONCATENATED) == LZMA_OK;
}

static const char *xz_step(ArchiveFile *file, Output *output)
{
    lzma_stream *stream = &file->xz;
    stream->next_in = file->input.next;
    stream->avail_in = file->input.left;
    stream->next_out = output->next;
    stream->avail_out = output->left;
    const lzma_ret result = lzma_code(stream, file->input.left == 0 ? LZMA_FINISH : LZMA_RUN);
    if (result == LZMA_MEMLIMIT_ERROR)
        return "it asks for more memory than any of xz's presets";
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
        return "its xz data is not valid";
    file->at_frame_end = result == LZMA_STREAM_END;
    advance(file, file->input.left - stream->avail_in, output, output->left - stream->avail_out);
    return NULL;
}

static void xz_close(ArchiveFile *file)
{
    lzma_end(&file->xz);
}

static bool bzip2_open(ArchiveFile *file)
{
    return BZ2_bzDecompressInit(&file->bzip2, 0, 0) == BZ_OK;
}

static void bzip2_close(ArchiveFile *file)
{
    BZ2_bzDecompressEnd(&file->bzip2);
}

static const char *bzip2_step(ArchiveFile *file, Output *output)
{
    bz_stream *stream = &file->bzip2;
    const unsigned room = output->left < UINT_MAX ? (unsigned)output->left : UINT_MAX;
    /* pbzip2 writes one stream after another. */
    if (file->at_frame_end) {
        bzip2_close(file);
        if (!bzip2_open(file))
            return "out of memory";
    }
    stream->next_in = (char *)file->input.next;
    stream->avail_in = (unsigned)file->input.left;
    stream->next_out = (char *)output->next;
    stream->avail_out = room;
    const int result = BZ2_bzDecompress(stream);
    if (result != BZ_OK && result != BZ_STREAM_END)
        return "its bzip2 data is not valid";
    file->at_frame_end = result == BZ_STREAM_END;
    advance(file, file->input.left - stream->avail_in, output, room - stream->avail_out);
    return NULL;
}

static const Codec CODECS[] = {
    {{0x1F, 0x8B}, 2, gzip_open, gzip_step, gzip_close},
    {{0x04, 0x22, 0x4D, 0x18}, 4, lz4_open, lz4_step, lz4_close},
    {{0x28, 0xB5, 0x2F, 0xFD}, 4, zstd_open, zstd_step, zstd_close},
    {{0xFD, '7', 'z', 'X', 'Z', 0x00}, 6, xz_open, xz_step, xz_close},
    {{'B', 'Z', 'h'}, 3, bzip2_open, bzip2_step, bzip2_close},
};

size_t archive_name_length(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(SUFFIXES); i++) {
        if (text_ends_with(name, SUFFIXES[i]))
            return strlen(name) - strlen(SUFFIXES[i]);
    }
    return strlen(name);
}

bool archive_find(const char *folder, const char *name, Path *path)
{
    for (size_t i = 0; i <= LENGTH_OF(SUFFIXES); i++) {
        *path = path_format("%s/%s%s", folder, name, i == 0 ? "" : SUFFIXES[i - 1]);
        if (path_exists(path->text))
            return true;
    }
    return false;
}

/* zstd and lz4 share their skippable frames, which pzstd writes first. The frame after those tells the two apart. */
static bool read_magic(const File *file, uint8_t *magic, size_t *got, Error *error)
{
    uint64_t offset = 0;
    for (size_t skipped = 0; skipped < SKIPPABLE_FRAME_LIMIT; skipped++) {
        if (!file_read_at(file, magic, MAGIC_SIZE, offset, got, error))
            return false;
        if (*got < MAGIC_SIZE || (load_u32(magic) & ~0xFU) != SKIPPABLE_MAGIC)
            break;
        offset += MAGIC_SIZE + (uint64_t)load_u32(magic + 4);
    }
    return true;
}

static bool choose_codec(ArchiveFile *file, Error *error)
{
    uint8_t magic[MAGIC_SIZE];
    size_t got = 0;
    if (!read_magic(&file->file, magic, &got, error))
        return false;
    for (const Codec *codec = CODECS; codec < CODECS + LENGTH_OF(CODECS); codec++) {
        if (got < codec->magic_size || memcmp(magic, codec->magic, codec->magic_size) != 0)
            continue;
        file->codec = codec;
        file->buffer = memory_alloc(INPUT_SIZE);
        return codec->open(file) ||
               error_set(error, ERROR_TRANSIENT, NULL, "could not decompress \"%s\": out of memory", file->file.path);
    }
    return true;
}

bool archive_open(const char *path, ArchiveFile **file, Error *error)
{
    *file = memory_zeroed(1, sizeof **file);
    if (file_open(&(*file)->file, path, O_RDONLY, error) && choose_codec(*file, error))
        return true;
    archive_close(*file);
    *file = NULL;
    return false;
}

static bool read_raw(ArchiveFile *file, void *bytes, size_t size, size_t *got, Error *error)
{
    if (!file_read_at(&file->file, bytes, size, file->offset, got, error))
        return false;
    file->offset += *got;
    return true;
}

static bool decompress(ArchiveFile *file, Output *output, Error *error)
{
    while (output->left > 0) {
        if (file->input.left == 0) {
            size_t got = 0;
            if (!read_raw(file, file->buffer, INPUT_SIZE, &got, error))
                return false;
            file->input = cursor_over(file->buffer, got);
        }
        const bool starved = file->input.left == 0;
        if (starved && file->at_frame_end)
            break;
        const size_t room = output->left;
        const char *fault = file->codec->step(file, output);
        if (!fault && starved && output->left == room && !file->at_frame_end)
            fault = "it is cut short";
        if (fault)
            return error_set(error, ERROR_CORRUPT, "Put a good copy of the file in the archive.",
                             "compressed file \"%s\" is damaged: %s", file->file.path, fault);
    }
    return true;
}

bool archive_read(ArchiveFile *file, void *bytes, size_t size, size_t *got, Error *error)
{
    if (!file->codec)
        return read_raw(file, bytes, size, got, error);
    Output output = {bytes, size};
    const bool done = decompress(file, &output, error);
    *got = size - output.left;
    return done;
}

bool archive_is_compressed(const ArchiveFile *file)
{
    return file->codec != NULL;
}

void archive_close(ArchiveFile *file)
{
    if (!file)
        return;
    if (file->codec)
        file->codec->close(file);
    file_close(&file->file);
    free(file->buffer);
    free(file);
}

bool archive_load(const char *path, size_t limit, Buffer *contents, Error *error)
{
    ArchiveFile *file = NULL;
    bool done = archive_open(path, &file, error);
    const size_t before = contents->size;
    for (size_t got = INPUT_SIZE; done && got == INPUT_SIZE;) {
        done = archive_read(file, buffer_reserve(contents, INPUT_SIZE), INPUT_SIZE, &got, error);
        contents->size += done ? got : 0;
        if (done && contents->size - before > limit)
            done = error_set(error, ERROR_CORRUPT, "Put a good copy of the file in the archive.",
                             "file \"%s\" is larger than %s", path, size_text(limit).text);
    }
    archive_close(file);
    return done;
}
