#include "miner/receive/relay.h"

#include "common/home/source.h"
#include "common/json/document.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"
#include "common/queue/writer.h"
#include "miner/receive/admission.h"
#include "miner/receive/build_store.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    RELAY_FORMAT_VERSION = 1,
    KEPT_BLOCK_CAPACITY = 4 << 20,
};

struct Relay {
    const char *home;
    uint64_t min_free;
    QueueWriter *writer;
    Decoder *decoder;
    Buffer block;
    size_t block_size; /* 0 until its header has come */
    Scn last_commit;
    json_t *source; /* as last recorded */
};

static Path point_path(const char *home)
{
    return path_format("%s/relay.json", home);
}

bool relay_is_fed(const char *home)
{
    return path_exists(point_path(home).text);
}

static bool save_point(const char *home, const QueueEnd *end, const json_t *position, Error *error)
{
    json_t *point = json_object();
    tree_set_scn(point, "file", end->file);
    tree_set_int(point, "size", (int64_t)end->size);
    tree_set_scn(point, "through", end->through);
    tree_set_scn(point, "last_commit", end->last_commit);
    tree_set_time(point, "last_time", end->last_time);
    tree_set_scn(point, "scn", tree_scn(position, "scn"));
    tree_set_int(point, "timeline", tree_int(position, "timeline"));
    tree_set_u64(point, "system_id", tree_u64(position, "system_id"));
    const bool saved = document_save(point_path(home).text, RELAY_FORMAT_VERSION, point, true, error);
    json_decref(point);
    return saved;
}

static QueueEnd end_of(const json_t *point)
{
    return (QueueEnd){tree_scn(point, "file"), (uint64_t)tree_int(point, "size"), tree_scn(point, "through"),
                      tree_scn(point, "last_commit"), tree_time(point, "last_time")};
}

static bool check_has_no_builds(const char *home, Error *error)
{
    StoredBuild *builds = NULL;
    size_t count = 0;
    const bool listed = build_store_list(home, 0, &builds, &count, error);
    free(builds);
    return listed && (count == 0 || error_set(error, ERROR_CONFIG, "Propagate to a home of its own: `placer init`.",
                                              "cannot propagate to a home that mines logs itself"));
}

/* This home's own purges count towards dropped_xid too. */
static bool take_source(json_t *source, void *context, Error *error)
{
    (void)error;
    const json_t *forwarded = context;
    const bool same_cluster = tree_u64(source, "system_id") == tree_u64(forwarded, "system_id");
    const int64_t dropped = same_cluster ? tree_int(source, "dropped_xid") : 0;
    json_object_clear(source);
    json_object_update(source, context);
    if (dropped > tree_int(source, "dropped_xid"))
        tree_set_int(source, "dropped_xid", dropped);
    return true;
}

static bool record_source(Relay *relay, const json_t *request, Error *error)
{
    json_t *source = json_object_get(request, "source");
    if (!json_is_object(source) || !segment_size_is_valid((uint64_t)tree_int(source, "segment_size")))
        return error_set(error, ERROR_CORRUPT, NULL, "the sender did not say what its source is");
    if (relay->source && json_equal(relay->source, source))
        return true;
    json_decref(relay->source);
    relay->source = json_incref(source);
    return source_update(relay->home, take_source, source, error);
}

/* A sender whose source was replaced still has a position, or a record, in the old cluster. */
static bool check_cluster(const char *home, const json_t *request, Error *error)
{
    Cluster cluster;
    if (!log_store_cluster(home, &cluster, error))
        return false;
    const uint64_t offered = tree_u64(json_object_get(request, "source"), "system_id");
    return cluster.system_id == 0 || cluster.system_id == offered ||
           cluster.system_id == tree_u64(request, "released_system_id") ||
           error_set(error, ERROR_CONFIG, "Give each source cluster its own home.",
                     "cannot propagate cluster %" PRIu64 " to a home that serves cluster %" PRIu64, offered,
                     cluster.system_id);
}

static bool open_queue(Relay *relay, json_t *result, Error *error)
{
    json_t *point = NULL;
    if (!document_load(point_path(relay->home).text, RELAY_FORMAT_VERSION, &point, error))
        return false;
    const QueueEnd end = end_of(point);
    relay->last_commit = end.last_commit;
    const bool opened = (point || save_point(relay->home, &end, NULL, error)) &&
                        queue_writer_open(relay->home, &end, &relay->writer, error);
    if (point)
        json_object_update(result, point);
    json_decref(point);
    return opened;
}

bool relay_open(const char *home, uint64_t min_free, const json_t *request, json_t *result, Relay **relay, Error *error)
{
    *relay = memory_alloc(sizeof **relay);
    **relay = (Relay){.home = home, .min_free = min_free, .decoder = decoder_new()};
    if (check_has_no_builds(home, error) && check_cluster(home, request, error) &&
        admission_check_room(home, min_free, error) && open_queue(*relay, result, error) &&
        record_source(*relay, request, error))
        return true;
    relay_close(*relay);
    *relay = NULL;
    return false;
}

void relay_close(Relay *relay)
{
    if (!relay)
        return;
    queue_writer_close(relay->writer);
    decoder_free(relay->decoder);
    buffer_free(&relay->block);
    json_decref(relay->source);
    free(relay);
}

static bool check_order(Relay *relay, const Transaction *transaction, Error *error)
{
    if (transaction->commit_scn <= relay->last_commit)
        return error_set(error, ERROR_CORRUPT, NULL, "the sender offers commit %s after commit %s",
                         scn_text(transaction->commit_scn).text, scn_text(relay->last_commit).text);
    relay->last_commit = transaction->commit_scn;
    return true;
}

/* Every entry is decoded and encoded again, so nothing malformed reaches the queue. */
static bool take_block(Relay *relay, Error *error)
{
    Encoder *encoder = queue_writer_encoder(relay->writer);
    if (!decoder_feed(relay->decoder, relay->block.data, relay->block.size, error))
        return false;
    for (const Entry *entry = NULL;;) {
        if (!decoder_next(relay->decoder, &entry, error))
            return false;
        if (!entry)
            break;
        if ((entry->kind == ENTRY_BEGIN && !check_order(relay, entry->transaction, error)) ||
            !encoder_add(encoder, entry, error))
            return false;
    }
    if (relay->block.capacity > KEPT_BLOCK_CAPACITY)
        buffer_free(&relay->block);
    buffer_clear(&relay->block);
    relay->block_size = 0;
    return true;
}

bool relay_add(Relay *relay, const Frame *frame, Error *error)
{
    if (!admission_check_room(relay->home, relay->min_free, error))
        return false;
    Buffer *block = &relay->block;
    for (Cursor data = cursor_over(frame->payload, frame->size); data.left > 0;) {
        const size_t missing = (relay->block_size > 0 ? relay->block_size : BLOCK_HEADER_SIZE) - block->size;
        const size_t part = missing < data.left ? missing : data.left;
        buffer_add(block, cursor_take(&data, part), part);
        if (relay->block_size == 0 && block->size == BLOCK_HEADER_SIZE &&
            !block_measure(block->data, &relay->block_size, error))
            return false;
        if (block->size == relay->block_size && !take_block(relay, error))
            return false;
    }
    return true;
}

static bool check_between_transactions(const Relay *relay, Error *error)
{
    return (relay->block.size == 0 && !decoder_in_transaction(relay->decoder)) ||
           error_set(error, ERROR_CORRUPT, NULL, "the sender stopped in the middle of a transaction");
}

bool relay_show(Relay *relay, const Frame *frame, Error *error)
{
    if (frame->size != sizeof(Scn))
        return frame_refuse(frame, error);
    return check_between_transactions(relay, error) &&
           queue_writer_publish(relay->writer, load_u64(frame->payload), error);
}

bool relay_sync(Relay *relay, const json_t *request, Error *error)
{
    QueueEnd end;
    if (tree_scn(request, "scn") < relay->last_commit)
        return error_set(error, ERROR_CORRUPT, NULL, "the sender's position is behind what it has sent");
    return check_between_transactions(relay, error) && record_source(relay, request, error) &&
           queue_writer_sync(relay->writer, tree_scn(request, "through"), &end, error) &&
           save_point(relay->home, &end, request, error);
}
