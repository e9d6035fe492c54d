#include "common/queue/shown.h"

#include "common/json/document.h"
#include "common/queue/scan.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SHOWN_FORMAT_VERSION = 1
};

Path queue_shown_path(const char *home)
{
    return path_format("%s/queue/shown.json", home);
}

/* Zeroed if it cannot be read, as after a power cut. */
static Transaction last_transaction(const char *home, const QueueEnd *end)
{
    QueueScan scan = {0};
    QueueFile *files = NULL;
    size_t count = 0;
    Error unreadable;
    if (queue_list(home, &files, &count, &unreadable)) {
        while (count > 0 && files[count - 1].after >= end->last_commit)
            count--;
    }
    const Scn file = count > 0 ? files[count - 1].after : 0;
    const bool found = count > 0 && queue_scan_file(home, file, file == end->file ? end->size : UINT64_MAX, SCN_MAX,
                                                    &scan, &unreadable);
    free(files);
    return found ? scan.last : (Transaction){0};
}

/* The newest comes last. */
static void add_end(json_t *ends, Position end)
{
    for (size_t at = json_array_size(ends); at-- > 0;) {
        const Position earlier = position_from_tree(json_array_get(ends, at));
        if (earlier.system_id == end.system_id && earlier.timeline == end.timeline) {
            end.scn = scn_max(end.scn, earlier.scn);
            json_array_remove(ends, at);
        }
    }
    json_t *item = json_object();
    position_add_to_tree(item, &end);
    json_array_append_new(ends, item);
}

/* On a full disk it is the cut that makes room, and without the note an acknowledgement only has to wait. */
bool queue_note_shown(const char *home, const QueueEnd *end, Error *error)
{
    const Transaction last = last_transaction(home, end);
    const Path path = queue_shown_path(home);
    json_t *shown;
    if (last.commit_scn == 0)
        return true;
    if (!document_load(path.text, SHOWN_FORMAT_VERSION, &shown, error) && error->kind != ERROR_CORRUPT)
        return false;
    shown = shown ? shown : json_object();
    add_end(tree_array(shown, "ends"), (Position){last.system_id, last.timeline, last.commit_scn});
    const bool saved = document_save(path.text, SHOWN_FORMAT_VERSION, shown, true, error);
    json_decref(shown);
    return saved || error->system_code == ENOSPC || error->system_code == EDQUOT;
}

bool queue_find_shown(const char *home, Scn scn, Position *position, Error *error)
{
    json_t *shown;
    *position = (Position){0};
    if (!document_load(queue_shown_path(home).text, SHOWN_FORMAT_VERSION, &shown, error))
        return false;
    size_t at;
    const json_t *item;
    json_array_foreach(json_object_get(shown, "ends"), at, item) {
        const Position end = position_from_tree(item);
        if (scn <= end.scn)
            *position = (Position){end.system_id, end.timeline, scn};
    }
    json_decref(shown);
    return true;
}
