#include "miner/receive/relay.h"

#include "common/home/source.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"
#include "common/queue/writer.h"
#include "common/rules/upstream.h"
#include "miner/receive/admission.h"
#include "miner/receive/build_store.h"
#include "miner/receive/relay_point.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT_BLOCK_CAPACITY = 4 << 20
};

struct Relay {
    const char *home;
    uint64_t min_free;
    RelayPoint point;
    QueueWriter *writer;
    Decoder *decoder;
    Buffer block;
    size_t block_size; /* 0 until its header has come */
    Scn last_commit;
    json_t *source; /* as last recorded */
};

bool relay_is_fed(const char *home)
{
    return path_exists(relay_point_path(home).text);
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
    const Relay *relay = context;
    json_t *forwarded = json_deep_copy(relay->source);
    upstream_take_hop(source, forwarded, relay->point.sender.text);
    const bool same_cluster = tree_u64(source, "system_id") == tree_u64(forwarded, "system_id");
    const int64_t dropped = same_cluster ? tree_int(source, "dropped_xid") : 0;
    json_object_clear(source);
    json_object_update(source, forwarded);
    json_decref(forwarded);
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
    return source_update(relay->home, take_source, relay, error);
}

static bool check_sender(Relay *relay, const json_t *request, Error *error)
{
    Cluster cluster;
    RelayPoint *point = &relay->point;
    const json_t *source = json_object_get(request, "source");
    if (!log_store_cluster(relay->home, &cluster, error) || !relay_point_load(relay->home, point, error))
        return false;
    if (cluster.system_id != 0 && !source_knows_cluster(source, cluster.system_id))
        return error_set(error, ERROR_CONFIG, "Give each source cluster its own home.",
                         "cannot propagate cluster %" PRIu64 " to a home that serves cluster %" PRIu64,
                         tree_u64(source, "system_id"), cluster.system_id);
    HomeId sender;
    snprintf(sender.text, sizeof sender.text, "%s", tree_text_or_empty(request, "home"));
    /* Another home's queue may begin later, or have other rules behind it. */
    if (point->exists && strcmp(sender.text, point->sender.text) != 0)
        return error_set(error, ERROR_CONFIG, "Propagate to a new home, or restore the first sender from its backup.",
                         "cannot propagate to a home that another home has been feeding");
    point->sender = sender;
    return point->exists || relay_point_save(relay->home, point, error);
}

bool relay_open(const char *home, uint64_t min_free, const json_t *request, json_t *result, Relay **relay, Error *error)
{
    Relay *opened = memory_alloc(sizeof *opened);
    *opened = (Relay){.home = home, .min_free = min_free, .decoder = decoder_new()};
    if (!check_has_no_builds(home, error) || !check_sender(opened, request, error) ||
        !admission_check_room(home, min_free, error) || !record_source(opened, request, error) ||
        !relay_point_follow_rewind(home, &opened->point, error) ||
        !queue_writer_open(home, &opened->point.end, &opened->writer, error)) {
        relay_close(opened);
        return false;
    }
    opened->last_commit = opened->point.position.scn;
    position_add_to_tree(result, &opened->point.position);
    *relay = opened;
    return true;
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
    RelayPoint *point = &relay->point;
    const Position position = position_from_tree(request);
    if (position.scn < relay->last_commit)
        return error_set(error, ERROR_CORRUPT, NULL, "the sender's position is behind what it has sent");
    const bool moved = position.scn != point->position.scn;
    point->position = position;
    relay->last_commit = position.scn;
    return check_between_transactions(relay, error) && record_source(relay, request, error) &&
           queue_writer_sync(relay->writer, tree_scn(request, "through"), &point->end, error) &&
           (!moved || relay_point_save(relay->home, point, error));
}
