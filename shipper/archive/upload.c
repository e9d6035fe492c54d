#include "shipper/archive/upload.h"

#include "common/base/conveyor.h"
#include "common/base/crc32c.h"
#include "common/wal/archive.h"
#include "common/wire/peer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A segment being read in chunks. The first has been read once it is open. */
typedef struct {
    const char *name;
    ArchiveFile *file;
    SegmentHeader header;
    uint8_t *chunk;
    size_t size;     /* of the chunk; 0 at the end */
    uint64_t offset; /* of the chunk */
} Reading;

static bool read_next(Reading *reading, size_t size, Error *error)
{
    reading->offset += reading->size;
    return archive_read(reading->file, reading->chunk, size, &reading->size, error);
}

static bool open_segment(Reading *reading, const char *path, const char *name, size_t first_size, Error *error)
{
    *reading = (Reading){.name = name, .chunk = memory_alloc(FRAME_CHUNK_SIZE)};
    return archive_open(path, &reading->file, error) && read_next(reading, first_size, error) &&
           segment_header_parse(name, reading->chunk, reading->size, &reading->header, error);
}

static void close_segment(Reading *reading)
{
    archive_close(reading->file);
    free(reading->chunk);
}

static bool check_size(const Reading *reading, uint64_t size, Error *error)
{
    if (size < reading->header.segment_size)
        return segment_refuse_short(reading->name, size, error);
    return size == reading->header.segment_size ||
           error_set(error, ERROR_CORRUPT, "Put a good copy of the log in the archive.",
                     "log \"%s\" is longer than a segment", reading->name);
}

/* Nothing is sent of a plain file that is still being copied. */
static bool check_plain_size(const Reading *reading, const char *path, Error *error)
{
    struct stat facts;
    return archive_is_compressed(reading->file) || stat(path, &facts) != 0 ||
           check_size(reading, (uint64_t)facts.st_size, error);
}

static json_t *request_for(SegmentId id)
{
    json_t *request = json_object();
    tree_set_int(request, "timeline", id.timeline);
    tree_set_scn(request, "start", id.start);
    return request;
}

bool upload_await_verdict(Link *link, Error *refusal, Error *error)
{
    Frame frame;
    Error verdict = {0};
    if (!link_receive(link, &frame, error))
        return false;
    json_t *result = NULL;
    if (!peer_read_result(&frame, &result, &verdict))
        *refusal = verdict;
    if (tree_bool(result, "restart")) {
        error_set(refusal, ERROR_TRANSIENT, NULL, "the source has to confirm a log in which a server started");
        refusal->system_code = EINPROGRESS;
    }
    json_decref(result);
    return true;
}

bool upload_needs_confirming(const Error *refusal)
{
    return refusal->kind != 0 && refusal->system_code == EINPROGRESS;
}

/* Reading and compressing take about as long as encrypting and sending, so they have a thread of their own. */
typedef struct {
    Reading *reading;
    uint32_t streamed;
    FrameCodec *codec;
    Conveyor *frames; /* a buffer for each chunk, empty if the receiver has those bytes */
    Error *refusal;
} Packing;

static void *pack_chunks(void *context)
{
    const Packing *packing = context;
    Reading *reading = packing->reading;
    Buffer *frame;
    while (reading->size > 0 && reading->offset < reading->header.segment_size &&
           (frame = conveyor_load(packing->frames))) {
        const uint64_t known = packing->streamed > reading->offset ? packing->streamed - reading->offset : 0;
        if (known < reading->size)
            frame_encode(packing->codec, frame, FRAME_LOG_DATA, reading->chunk + known, reading->size - known);
        conveyor_send(packing->frames);
        if (!read_next(reading, FRAME_CHUNK_SIZE, packing->refusal))
            break;
    }
    conveyor_close(packing->frames);
    return NULL;
}

static bool send_chunks(Link *link, Reading *reading, uint32_t streamed, Error *refusal, Error *error)
{
    Packing packing = {reading, streamed, link_codec_new(link), conveyor_new(), refusal};
    pthread_t thread;
    errno = pthread_create(&thread, NULL, pack_chunks, &packing);
    const bool started = errno == 0 || error_system(error, "could not start a thread");
    bool linked = started;
    for (const Buffer *frame; linked && (frame = conveyor_receive(packing.frames));)
        linked = (frame->size == 0 || link_send_encoded(link, frame, error)) && link_keep_alive(link, error);
    conveyor_close(packing.frames);
    if (started)
        pthread_join(thread, NULL);
    conveyor_free(packing.frames);
    frame_codec_free(packing.codec);
    return linked;
}

static bool parse_name(const Reading *reading, SegmentId *id, Error *error)
{
    return segment_name_parse(reading->name, reading->header.segment_size, &id->timeline, &id->start) ||
           error_set(error, ERROR_CORRUPT, NULL, "\"%s\" cannot be the name of a log of this size", reading->name);
}

bool upload_contents(Link *link, const char *path, const char *name, uint32_t streamed, Error *refusal, Error *error)
{
    Reading reading;
    SegmentId id;
    bool linked = true;
    *refusal = (Error){0};
    if (open_segment(&reading, path, name, FRAME_CHUNK_SIZE, refusal) && check_plain_size(&reading, path, refusal) &&
        parse_name(&reading, &id, refusal)) {
        json_t *request = request_for(id);
        tree_set_u64(request, "system_id", reading.header.system_id);
        tree_set_int(request, "segment_size", reading.header.segment_size);
        tree_set_int(request, "streamed", streamed);
        linked = link_send_tree(link, FRAME_LOG_BEGIN, request, error) &&
                 send_chunks(link, &reading, streamed, refusal, error);
        if (refusal->kind == 0)
            check_size(&reading, reading.offset + reading.size, refusal);
    }
    close_segment(&reading);
    return linked;
}

bool upload_end(Link *link, UploadTrust trust, Error *error)
{
    json_t *request = json_object();
    tree_set_bool(request, "unless_restart", trust != UPLOAD_CONFIRMED);
    tree_set_bool(request, "allow_clean_stop", trust == UPLOAD_STOPPED);
    return link_send_tree(link, FRAME_LOG_END, request, error);
}

bool upload_segment(Link *link, const char *path, const char *name, UploadTrust trust, Error *refusal, Error *error)
{
    return upload_contents(link, path, name, 0, refusal, error) &&
           (refusal->kind != 0 || (upload_end(link, trust, error) && upload_await_verdict(link, refusal, error)));
}

bool upload_history(Link *link, uint32_t timeline, const Buffer *text, uint64_t system_id, int64_t age_ms,
                    Error *refusal, Error *error)
{
    json_t *request = json_object();
    tree_set_int(request, "age_ms", age_ms);
    tree_set_int(request, "timeline", timeline);
    tree_set_u64(request, "system_id", system_id);
    tree_set(request, "text", json_stringn_nocheck(text->size > 0 ? (const char *)text->data : "", text->size));
    *refusal = (Error){0};
    return link_send_tree(link, FRAME_HISTORY, request, error) && upload_await_verdict(link, refusal, error);
}

static bool match_digest(Reading *reading, const json_t *digest, Error *error)
{
    const uint64_t size = (uint64_t)tree_int(digest, "size");
    uint32_t crc = 0;
    while (reading->offset < size) {
        if (reading->size == 0)
            return segment_refuse_short(reading->name, reading->offset, error);
        crc = crc32c(crc, reading->chunk,
                     size - reading->offset < reading->size ? size - reading->offset : reading->size);
        if (!read_next(reading, FRAME_CHUNK_SIZE, error))
            return false;
    }
    return crc == tree_int(digest, "crc") || segment_refuse_other_contents(reading->name, error);
}

bool upload_compare(Link *link, const char *path, const SegmentHeader *expected, Error *refusal, Error *error)
{
    const SegmentId id = {expected->timeline, expected->start};
    const SegmentName name = segment_name(id.timeline, id.start, expected->segment_size);
    Reading reading;
    json_t *digest = NULL;
    bool linked = true;
    *refusal = (Error){0};
    if (open_segment(&reading, path, name.text, FRAME_CHUNK_SIZE, refusal) &&
        segment_header_expect(&reading.header, id, expected->system_id, expected->segment_size, refusal)) {
        linked = peer_request(link, FRAME_LOG_DIGEST, request_for(id), &digest, error);
        if (linked)
            match_digest(&reading, digest, refusal);
    }
    json_decref(digest);
    close_segment(&reading);
    return linked;
}

bool upload_read_header(const char *path, const char *name, SegmentHeader *header, Error *error)
{
    Reading reading;
    const bool read = open_segment(&reading, path, name, SEGMENT_HEADER_SIZE, error);
    *header = reading.header;
    close_segment(&reading);
    return read;
}
