#include "miner/receive/relay_point.h"

#include "common/json/document.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"
#include "common/queue/encoder.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    RELAY_FORMAT_VERSION = 1
};

Path relay_point_path(const char *home)
{
    return path_format("%s/relay.json", home);
}

bool relay_point_load(const char *home, RelayPoint *point, Error *error)
{
    json_t *tree = NULL;
    if (!document_load(relay_point_path(home).text, RELAY_FORMAT_VERSION, &tree, error))
        return false;
    *point = (RelayPoint){
        .exists = tree != NULL,
        .end = {.file = tree_scn(tree, "file"),
                .size = (uint64_t)tree_int(tree, "size"),
                .last_commit = tree_scn(tree, "last_commit"),
                .last_time = tree_time(tree, "last_time")},
        .position = position_from_tree(tree),
    };
    /* The sender says anew how far the source is known to have been quiet. */
    point->end.through = point->position.scn != 0 ? point->position.scn + 1 : 0;
    snprintf(point->sender.text, sizeof point->sender.text, "%s", tree_text_or_empty(tree, "sender"));
    json_decref(tree);
    return true;
}

bool relay_point_save(const char *home, const RelayPoint *point, Error *error)
{
    json_t *tree = json_object();
    tree_set_text(tree, "sender", point->sender.text);
    tree_set_scn(tree, "file", point->end.file);
    tree_set_int(tree, "size", (int64_t)point->end.size);
    tree_set_scn(tree, "last_commit", point->end.last_commit);
    tree_set_time(tree, "last_time", point->end.last_time);
    position_add_to_tree(tree, &point->position);
    const bool saved = document_save(relay_point_path(home).text, RELAY_FORMAT_VERSION, tree, true, error);
    json_decref(tree);
    return saved;
}

/* A queue file being written again without its stranded commits. */
typedef struct {
    File original;
    File draft;
    Scn fork;
    bool reached;
    QueueEnd *end;
    Decoder *decoder;
    Encoder *encoder;
} Cut;

static bool write_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit;
    Cut *cut = context;
    cut->end->size += size;
    return file_write_at(&cut->draft, block, size, cut->end->size - size, error);
}

static bool copy_block(Cut *cut, const Buffer *block, Error *error)
{
    const Entry *entry = NULL;
    bool done = decoder_feed(cut->decoder, block->data, block->size, error);
    while (done && (done = decoder_next(cut->decoder, &entry, error)) && entry) {
        if ((cut->reached = entry->transaction->commit_scn >= cut->fork))
            break;
        cut->end->last_commit = entry->transaction->commit_scn;
        cut->end->last_time = entry->transaction->commit_time;
        done = encoder_add(cut->encoder, entry, error);
    }
    return done;
}

static bool rewrite_before(const char *home, Scn fork, QueueEnd *end, Error *error)
{
    const Path path = queue_file_path(home, end->file);
    Cut cut = {.fork = fork, .end = end, .decoder = decoder_new()};
    cut.encoder = encoder_new(write_block, &cut);
    Buffer block = {0};
    uint64_t size = 0;
    bool done = file_open(&cut.original, path.text, O_RDONLY, error) && file_size(&cut.original, &size, error) &&
                file_open(&cut.draft, path_format("%s/relay.draft", home).text, O_WRONLY | O_CREAT | O_TRUNC, error);
    for (uint64_t offset = 0; done && !cut.reached && offset < size; offset += block.size)
        done = block_read(&cut.original, offset, size, &block, error) && copy_block(&cut, &block, error);
    done = done && encoder_flush(cut.encoder, error) && file_sync(&cut.draft, error) &&
           file_rename(cut.draft.path, path.text, error);
    buffer_free(&block);
    file_close(&cut.draft);
    file_close(&cut.original);
    encoder_free(cut.encoder);
    decoder_free(cut.decoder);
    return done;
}

/* Opening the queue's writer at the new end then removes the later files. */
static bool cut_queue(const char *home, Scn fork, QueueEnd *end, Error *error)
{
    QueueFile *files = NULL;
    size_t count = 0;
    if (!queue_list(home, &files, &count, error))
        return false;
    while (count > 0 && files[count - 1].after >= fork)
        count--;
    const Scn file = count > 0 ? files[count - 1].after : fork - 1;
    free(files);
    *end = (QueueEnd){.file = file, .last_commit = file};
    return count == 0 || rewrite_before(home, fork, end, error);
}

bool relay_point_follow_rewind(const char *home, RelayPoint *point, Error *error)
{
    Scn fork = 0;
    if (!consumer_find_fork(home, &point->position, &fork, error))
        return false;
    if (fork == 0)
        return true;
    if (point->end.last_commit >= fork && !cut_queue(home, fork, &point->end, error))
        return false;
    point->position.scn = fork - 1;
    point->end.through = fork;
    return relay_point_save(home, point, error);
}
