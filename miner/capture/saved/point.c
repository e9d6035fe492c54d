#include "miner/capture/saved/point.h"

#include "common/base/remedies.h"
#include "common/json/document.h"
#include "common/json/encoded.h"

enum {
    POINT_FORMAT_VERSION = 1
};

Path state_dictionary_folder(const char *folder)
{
    return path_format("%s/dictionary", folder);
}

Path state_spill_folder(const char *folder)
{
    return path_format("%s/spill", folder);
}

static bool decode(const Buffer *stored, CommitPoint *point, Error *error)
{
    if (stored->size == 0) {
        point->facts = json_object();
        return true;
    }
    Cursor cursor = cursor_over(stored->data, stored->size);
    const uint32_t version = cursor_u32(&cursor);
    if (version > POINT_FORMAT_VERSION)
        return format_too_new(error, "capture's commit point", version, POINT_FORMAT_VERSION);
    point->identity.system_id = cursor_u64(&cursor);
    point->identity.segment_size = cursor_u32(&cursor);
    point->timeline = cursor_u32(&cursor);
    point->scn = cursor_u64(&cursor);
    point->queue = queue_end_decode(&cursor);
    point->facts = tree_decode(&cursor);
    if (cursor.overrun || !json_is_object(point->facts) || (point->scn != 0 && point->identity.segment_size == 0))
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "capture's commit point in the dictionary is damaged");
    buffer_add(&point->miner, cursor.next, cursor.left);
    return true;
}

bool point_of_dictionary(Dictionary *dictionary, CommitPoint *point, Error *error)
{
    *point = (CommitPoint){0};
    Buffer stored = {0};
    const bool done = dictionary_state(dictionary, &stored, error) && decode(&stored, point, error);
    buffer_free(&stored);
    return done;
}

bool point_load(const char *folder, CommitPoint *point, Error *error)
{
    *point = (CommitPoint){0};
    Buffer stored = {0};
    const bool done =
        dictionary_read_state(state_dictionary_folder(folder).text, &stored, error) && decode(&stored, point, error);
    buffer_free(&stored);
    return done;
}

bool point_commit(const CommitPoint *point, Dictionary *dictionary, Error *error)
{
    Buffer stored = {0};
    buffer_add_u32(&stored, POINT_FORMAT_VERSION);
    buffer_add_u64(&stored, point->identity.system_id);
    buffer_add_u32(&stored, point->identity.segment_size);
    buffer_add_u32(&stored, point->timeline);
    buffer_add_u64(&stored, point->scn);
    queue_end_encode(&stored, &point->queue);
    tree_encode(&stored, point->facts);
    buffer_add(&stored, point->miner.data, point->miner.size);
    const bool done = dictionary_commit(dictionary, stored.data, stored.size, error);
    buffer_free(&stored);
    return done;
}

bool point_update(const char *folder, PointChange *change, void *context, Error *error)
{
    Dictionary *dictionary = NULL;
    CommitPoint point = {0};
    const bool done = dictionary_open(state_dictionary_folder(folder).text, &dictionary, error) &&
                      point_of_dictionary(dictionary, &point, error) && change(&point, dictionary, context, error) &&
                      point_commit(&point, dictionary, error);
    point_free(&point);
    dictionary_close(dictionary);
    return done;
}

void point_free(CommitPoint *point)
{
    json_decref(point->facts);
    buffer_free(&point->miner);
    *point = (CommitPoint){0};
}

json_t *point_database(const CommitPoint *point, const char *name)
{
    return json_object_get(json_object_get(point->facts, "databases"), name);
}
