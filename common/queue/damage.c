#include "common/queue/damage.h"

#include "common/base/remedies.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/queue/scan.h"
#include "common/queue/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    WRITER_POLL_MS = 50
};

static const char MARK_SUFFIX[] = ".damaged";

static Path mark_path(const char *home, Scn file)
{
    return path_format("%s/%016" PRIX64 "%s", queue_folder(home).text, file, MARK_SUFFIX);
}

static void note_damage(QueueDamage *damage, Scn file, const Error *cause)
{
    if (!damage->found) {
        damage->first = *cause;
        damage->first.kind = ERROR_CORRUPT;
        error_hint(&damage->first, REPAIR_HINT);
    }
    damage->found = true;
    damage->last_file = file;
}

/* The file must end with the commit `last`, unless that is SCN_MAX. */
static bool check_file(const char *home, Scn file, uint64_t size, Scn last, QueueDamage *damage, Error *error)
{
    QueueScan scan;
    Scn start = 0;
    const bool scanned = queue_scan_file(home, file, size, SCN_MAX, &scan, error);
    if (!scanned && error->kind != ERROR_CORRUPT && error->system_code != ENOENT && error->system_code != EIO)
        return false;
    if (!queue_find_start(home, &start, error))
        return false;
    if (file < start) /* it was purged just now */
        return true;
    if (!damage->found) {
        scan.whole.last_time = scan.whole.last_time ? scan.whole.last_time : damage->sound.last_time;
        damage->sound = scan.whole;
    }
    if (last == SCN_MAX || (scanned && scan.whole.last_commit == last))
        return true;
    if (scanned)
        error_set(error, ERROR_CORRUPT, NULL,
                  "queue file \"%s\" is cut short, or the next is missing: the commits after %s and up to %s are gone",
                  queue_file_path(home, file).text, scn_text(scan.whole.last_commit).text, scn_text(last).text);
    note_damage(damage, file, error);
    return true;
}

static bool check_files(const char *home, Scn after, const QueueEnd *end, QueueDamage *damage, Error *error)
{
    QueueFile *files;
    size_t count;
    *damage = (QueueDamage){0};
    bool done = queue_list(home, &files, &count, error);
    while (end && count > 0 && files[count - 1].after >= end->file)
        count--;
    for (size_t at = 0; done && at < count; at++) {
        const Scn last = at + 1 < count ? files[at + 1].after : end ? end->file : SCN_MAX;
        done = last <= after || check_file(home, files[at].after, UINT64_MAX, last, damage, error);
    }
    free(files);
    if (done && end && end->size > 0 && end->last_commit > after)
        done = check_file(home, end->file, end->size, end->last_commit, damage, error);
    if (end && !damage->found)
        damage->sound = *end;
    return done;
}

static QueueHead head_if_readable(const char *home)
{
    QueueHead head;
    Error unreadable;
    return queue_head_load(home, &head, &unreadable) ? head : (QueueHead){0};
}

/* A writer that starts meanwhile may cut back what is being read. */
bool queue_find_damage(const char *home, Scn after, const QueueEnd *end, QueueDamage *damage, Error *error)
{
    if (end)
        return check_files(home, after, end, damage, error);
    for (;;) {
        const QueueHead head = head_if_readable(home);
        if (!check_files(home, after, head.generation != 0 ? &head.end : NULL, damage, error))
            return false;
        const QueueHead later = head_if_readable(home);
        if (!damage->found || later.generation == head.generation || damage->last_file < later.end.file)
            return true;
    }
}

bool queue_mark(const char *home, Scn file, Error *error)
{
    if (!file_replace(mark_path(home, file).text, "", 0, true, error))
        return false;
    const int64_t deadline = clock_ms() + HOME_SHORT_LOCK_WAIT_MS;
    while (home_is_locked(home, "queue") && head_if_readable(home).end.file <= file && queue_is_marked(home, file)) {
        if (clock_ms() >= deadline || !signals_sleep(WRITER_POLL_MS))
            return error_set(error, ERROR_TRANSIENT, "Try again, if need be with \"placer run\" stopped.",
                             "the queue's writer has not left the damaged file \"%s\" yet",
                             queue_file_path(home, file).text);
    }
    return true;
}

bool queue_is_marked(const char *home, Scn file)
{
    return path_exists(mark_path(home, file).text);
}

bool queue_unmark(const char *home, Scn file, Error *error)
{
    return !queue_is_marked(home, file) || file_remove(mark_path(home, file).text, error);
}

static bool find_last_mark(const char *home, bool *found, Scn *file, Error *error)
{
    NameList names;
    *found = false;
    if (!folder_list(queue_folder(home).text, &names, error))
        return false;
    for (size_t at = names.count; !*found && at-- > 0;)
        *found = queue_name_parse(names.names[at], MARK_SUFFIX, file);
    name_list_free(&names);
    return true;
}

bool queue_unmark_from(const char *home, Scn file, Error *error)
{
    bool found;
    for (Scn last = 0; find_last_mark(home, &found, &last, error);) {
        if (!found || last < file)
            return true;
        if (!queue_unmark(home, last, error))
            break;
    }
    return false;
}

bool queue_find_sound_start(const char *home, Scn *start, Error *error)
{
    QueueFile *files;
    size_t count, at = 0;
    bool is_marked;
    Scn marked = 0;
    if (!find_last_mark(home, &is_marked, &marked, error) || !queue_list(home, &files, &count, error))
        return false;
    while (is_marked && at < count && files[at].after <= marked)
        at++;
    *start = at < count ? files[at].after : 0;
    free(files);
    if (at < count || !is_marked)
        return true;
    /* No writer is running, and the next one begins a file at or before here. */
    QueueHead head;
    const bool loaded = queue_head_load(home, &head, error);
    *start = head.end.last_commit;
    return loaded;
}
