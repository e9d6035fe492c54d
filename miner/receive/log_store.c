#include "miner/receive/log_store.h"

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "common/io/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *const SUFFIXES[] = {
    [LOG_ABSENT] = "",
    [LOG_WHOLE] = "",
    [LOG_PARTIAL] = ".partial",
    [LOG_DAMAGED] = ".damaged",
};

bool log_store_cluster(const char *home, Cluster *cluster, Error *error)
{
    json_t *source = NULL;
    if (!source_load(home, &source, error))
        return false;
    *cluster = (Cluster){tree_u64(source, "system_id"), (uint32_t)tree_int(source, "segment_size")};
    json_decref(source);
    return cluster->system_id == 0 || segment_size_is_valid(cluster->segment_size) ||
           error_set(error, ERROR_CORRUPT, "Restore the home from its backup.",
                     "\"%s/source.json\" has no valid segment size", home);
}

Path log_store_folder(const char *home)
{
    return path_format("%s/logs", home);
}

Path log_store_path(const char *home, SegmentId id, uint32_t segment_size, LogState state)
{
    return path_format("%s/logs/%s%s", home, segment_name(id.timeline, id.start, segment_size).text, SUFFIXES[state]);
}

bool log_store_open(const char *home, SegmentId id, uint32_t segment_size, File *file, LogState *state, Error *error)
{
    /* The whole one is tried again last, since a partial one may be renamed between two tries. */
    static const LogState ORDER[] = {LOG_WHOLE, LOG_PARTIAL, LOG_WHOLE};
    for (size_t i = 0; i < LENGTH_OF(ORDER); i++) {
        Error fault = {0};
        *state = ORDER[i];
        if (file_open(file, log_store_path(home, id, segment_size, *state).text, O_RDONLY, &fault))
            return true;
        if (fault.system_code != ENOENT) {
            *error = fault;
            return false;
        }
    }
    *state = LOG_ABSENT;
    return true;
}

static bool describe(const char *folder, const char *name, uint32_t segment_size, StoredLog *log)
{
    *log = (StoredLog){0};
    if (!segment_name_leads(name) || !segment_name_parse(name, segment_size, &log->id.timeline, &log->id.start))
        return false;
    for (LogState state = LOG_WHOLE; state <= LOG_DAMAGED; state++) {
        if (text_equal(name + SEGMENT_NAME_LENGTH, SUFFIXES[state]))
            log->state = state;
    }
    struct stat facts;
    if (log->state == LOG_ABSENT || stat(path_format("%s/%s", folder, name).text, &facts) != 0)
        return false;
    log->size = (uint64_t)facts.st_size;
    log->modified = facts.st_mtim.tv_sec * MICROSECONDS_PER_SECOND + facts.st_mtim.tv_nsec / 1000;
    return true;
}

static int compare_logs(const void *left_item, const void *right_item)
{
    const StoredLog *left = left_item;
    const StoredLog *right = right_item;
    if (left->id.start != right->id.start)
        return left->id.start < right->id.start ? -1 : 1;
    if (left->id.timeline != right->id.timeline)
        return left->id.timeline < right->id.timeline ? -1 : 1;
    return (int)left->state - (int)right->state;
}

bool log_store_list(const char *home, uint32_t segment_size, StoredLog **logs, size_t *count, Error *error)
{
    const Path folder = log_store_folder(home);
    NameList list = {0};
    *logs = NULL;
    *count = 0;
    const bool done = segment_size == 0 || folder_list(folder.text, &list, error);
    if (done && list.count > 0) {
        *logs = memory_zeroed(list.count, sizeof **logs);
        for (size_t i = 0; i < list.count; i++)
            *count += describe(folder.text, list.names[i], segment_size, &(*logs)[*count]);
        qsort(*logs, *count, sizeof **logs, compare_logs);
    }
    name_list_free(&list);
    return done;
}

bool log_store_end(const char *home, uint32_t segment_size, uint32_t *timeline, Scn *end, Error *error)
{
    const Path folder = log_store_folder(home);
    NameList list = {0};
    *timeline = 0;
    *end = 0;
    const bool done = segment_size == 0 || folder_list(folder.text, &list, error);
    for (size_t i = list.count; done && i-- > 0;) {
        StoredLog log;
        if (!describe(folder.text, list.names[i], segment_size, &log) || log.state == LOG_DAMAGED)
            continue;
        if (*timeline != 0 && (log.id.timeline != *timeline || log.id.start + segment_size <= *end))
            break;
        *timeline = log.id.timeline;
        *end = log.id.start + log.size;
    }
    name_list_free(&list);
    return done;
}

bool log_store_reject(const char *home, SegmentId id, uint32_t segment_size, Error *error)
{
    const Path damaged = log_store_path(home, id, segment_size, LOG_DAMAGED);
    for (LogState state = LOG_PARTIAL; state >= LOG_WHOLE; state--) {
        const Path path = log_store_path(home, id, segment_size, state);
        if (path_exists(path.text) && !file_rename(path.text, damaged.text, error))
            return false;
    }
    return true;
}

static bool is_stranger(const char *path, uint64_t system_id)
{
    File file = {0};
    uint8_t bytes[SEGMENT_HEADER_SIZE];
    SegmentHeader header;
    Error ignored = {0};
    const bool known = file_open(&file, path, O_RDONLY, &ignored) &&
                       file_read_exact(&file, bytes, sizeof bytes, 0, &ignored) &&
                       segment_header_parse(path, bytes, sizeof bytes, &header, &ignored);
    file_close(&file);
    return known && header.system_id != system_id;
}

bool log_store_drop_strangers(const char *home, uint64_t system_id, Error *error)
{
    const Path folder = log_store_folder(home);
    NameList list = {0};
    NameList strangers = {0};
    bool done = folder_list(folder.text, &list, error);
    for (size_t i = 0; done && i < list.count; i++) {
        const Path path = path_format("%s/%s", folder.text, list.names[i]);
        if (segment_name_leads(list.names[i]) && is_stranger(path.text, system_id))
            name_list_add(&strangers, path.text);
    }
    /* Histories name no cluster. They go first, so that a second try still finds a reason to remove them. */
    for (size_t i = 0; done && strangers.count > 0 && i < list.count; i++) {
        if (log_name_kind(list.names[i]) == LOG_NAME_HISTORY)
            done = file_remove(path_format("%s/%s", folder.text, list.names[i]).text, error);
    }
    for (size_t i = 0; done && i < strangers.count; i++)
        done = file_remove(strangers.names[i], error);
    name_list_free(&strangers);
    name_list_free(&list);
    return done && folder_sync(folder.text, error);
}
