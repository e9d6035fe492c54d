#include "common/queue/search.h"

#include "common/queue/head.h"
#include "common/queue/reader.h"

#include <stdlib.h>

/* A scan ends at the first transaction that is past `scn`, or that committed at or after `time`. */
typedef struct {
    Scn scn;
    Timestamp time;
    Transaction last; /* before that one */
    Transaction ending;
} Scan;

static bool scan_after(const char *home, Scn after, Scan *scan, Error *error)
{
    QueueReader *reader = NULL;
    const Entry *entry = NULL;
    bool read = queue_reader_open(home, after, &reader, error);
    while (read && (read = queue_reader_next(reader, &entry, error)) && entry) {
        if (entry->kind != ENTRY_BEGIN)
            continue;
        const bool ends = entry->transaction->commit_scn > scan->scn || entry->transaction->commit_time >= scan->time;
        Transaction *kept = ends ? &scan->ending : &scan->last;
        *kept = *entry->transaction;
        kept->database = kept->tag = "";
        if (ends || kept->commit_scn == scan->scn)
            break;
    }
    queue_reader_close(reader);
    return read;
}

bool queue_find_start(const char *home, Scn *start, Error *error)
{
    QueueFile *files = NULL;
    size_t count = 0;
    const bool listed = queue_list(home, &files, &count, error);
    *start = count > 0 ? files[0].after : 0;
    free(files);
    return listed;
}

bool queue_find_next(const char *home, Scn after, Transaction *found, Error *error)
{
    Scan scan = {.scn = SCN_MAX, .time = 1};
    const bool scanned = scan_after(home, after, &scan, error);
    *found = scan.ending;
    return scanned;
}

/* The name of the last file that begins before the time, or else of the first. */
static bool find_file_by_time(const char *home, Timestamp time, Scn *name, Error *error)
{
    QueueFile *files = NULL;
    size_t high = 0;
    size_t low = 0;
    bool searched = queue_list(home, &files, &high, error);
    while (searched && high > low + 1) {
        const size_t middle = low + (high - low) / 2;
        Transaction first;
        searched = queue_find_next(home, files[middle].after, &first, error);
        if (first.commit_scn && first.commit_time < time)
            low = middle;
        else
            high = middle;
    }
    *name = high > 0 ? files[low].after : 0;
    free(files);
    return searched;
}

bool queue_find_time(const char *home, Timestamp time, Scn *after, Error *error)
{
    Scn file = 0;
    Scan scan = {.scn = SCN_MAX, .time = time};
    if (!find_file_by_time(home, time, &file, error) || !scan_after(home, file, &scan, error))
        return false;
    *after = scan.last.commit_scn;
    if (*after || file == 0)
        return true;
    error_set(error, ERROR_FAILED, NULL, "the queue may no longer hold the changes of %s", timestamp_text(time).text);
    return error_hint(error, "It begins after %s: use \"--from oldest\", or \"placer mine\" for earlier changes.",
                      scn_text(file).text);
}

bool queue_find_last(const char *home, Scn after, Scn through, Transaction *found, Error *error)
{
    QueueFile *files = NULL;
    size_t count = 0;
    Scan scan = {.scn = through, .time = INT64_MAX};
    bool scanned = queue_list(home, &files, &count, error);
    for (; scanned && count > 0 && !scan.last.commit_scn && through > after; count--) {
        const Scn file = files[count - 1].after;
        if (file >= through)
            continue;
        scanned = scan_after(home, scn_max(file, after), &scan, error);
        through = file; /* if that file has none, its name is the one */
    }
    free(files);
    *found = scan.last;
    return scanned;
}

uint64_t queue_files_size_after(const QueueFile *files, size_t count, const QueueEnd *end, Scn after)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if ((i + 1 < count ? files[i + 1].after : end->last_commit) > after)
            bytes += files[i].size;
    return bytes;
}

bool queue_size_after(const char *home, Scn after, uint64_t *bytes, Error *error)
{
    QueueHead head;
    QueueFile *files = NULL;
    size_t count = 0;
    *bytes = 0;
    if (!queue_head_load(home, &head, error) || !queue_list(home, &files, &count, error))
        return false;
    *bytes = queue_files_size_after(files, count, &head.end, after);
    free(files);
    return true;
}
