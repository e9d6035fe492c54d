#include "common/home/source.h"

#include "common/base/remedies.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/json/document.h"
#include "common/queue/head.h"

#include <sys/stat.h>

enum {
    SOURCE_FORMAT_VERSION = 1
};

static Path source_path(const char *home)
{
    return path_format("%s/source.json", home);
}

/* Both capture and propagation record the source before they open the queue. */
static bool has_had_source(const char *home)
{
    struct stat head;
    return stat(queue_head_path(home).text, &head) == 0 && head.st_size > 0 &&
           (path_exists(path_format("%s/dictionary/data.mdb", home).text) ||
            path_exists(path_format("%s/relay.json", home).text));
}

bool source_load(const char *home, json_t **source, Error *error)
{
    const Path path = source_path(home);
    if (!document_load(path.text, SOURCE_FORMAT_VERSION, source, error))
        return error->kind == ERROR_CORRUPT && error_hint(error, RESTORE_HINT);
    if (!*source && has_had_source(home) && !path_exists(path.text))
        return error_set(error, ERROR_CORRUPT, RESTORE_HINT, "\"%s\" is missing", path.text);
    if (!*source)
        *source = json_object();
    return true;
}

bool source_update(const char *home, SourceChange *change, void *context, Error *error)
{
    File lock;
    json_t *source = NULL;
    const bool updated = home_lock(home, "source", HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                         source_load(home, &source, error) && change(source, context, error) &&
                         document_save(source_path(home).text, SOURCE_FORMAT_VERSION, source, true, error);
    json_decref(source);
    file_close(&lock);
    return updated;
}

bool source_knows_cluster(const json_t *source, uint64_t system_id)
{
    size_t at;
    const json_t *earlier;
    json_array_foreach(json_object_get(source, "replaced"), at, earlier) {
        uint64_t id;
        if (json_is_string(earlier) && text_parse_u64(json_string_value(earlier), &id) && id == system_id)
            return true;
    }
    return tree_u64(source, "system_id") == system_id;
}

json_t *source_database(const json_t *source, const char *database, Error *error)
{
    json_t *found = json_object_get(json_object_get(source, "databases"), database);
    if (!found) {
        error_set(error, ERROR_FAILED, NULL, "this home has no dictionary build of database \"%s\"", database);
        error_hint(error, "On the production host, run: placer-ship build --database %s", database);
    }
    return found;
}
