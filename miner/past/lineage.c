#include "miner/past/lineage.h"

#include "common/base/log.h"
#include "common/wal/archive.h"

#include <stdlib.h>

typedef struct {
    History *items; /* oldest first */
    size_t count;
    size_t capacity;
} Histories;

/* Leaves the history zeroed if there is no such file. */
static bool load_history(Shelf *shelf, uint32_t timeline, History *history, Error *error)
{
    ShelvedFile file;
    *history = (History){0};
    if (!shelf_find(shelf, history_name(timeline).text, &file, error))
        return false;
    Buffer text = {0};
    const bool done = !file.exists || (archive_load(file.path.text, HISTORY_MAX_SIZE, &text, error) &&
                                       history_parse(timeline, text.data, text.size, history, error));
    buffer_free(&text);
    return done;
}

static void add(Histories *histories, History history)
{
    histories->items = memory_grow(histories->items, &histories->capacity, histories->count + 1, sizeof history);
    histories->items[histories->count++] = history;
}

static bool find_descendants(Shelf *shelf, const BaseBackup *backup, uint32_t at_least, Histories *all, Error *error)
{
    uint32_t listed = 1;
    if (shelf->folder && !history_newest(shelf->folder, &listed, error))
        return false;
    /* What came before the backup does not matter, so its own timeline needs no file. */
    add(all, history_alone(backup->timeline));
    for (uint32_t next = at_least > backup->timeline ? at_least : backup->timeline + 1; next != 0; next++) {
        History found;
        if (!load_history(shelf, next, &found, error))
            return false;
        if (found.count == 0 && next >= listed)
            break;
        const TimelineSpan *span = found.count > 0 ? history_span(&found, backup->timeline) : NULL;
        if (span && span->end > backup->start)
            add(all, found);
        else
            history_free(&found);
    }
    return true;
}

/* A primary that has died never finishes the log with the fork in it. */
static bool went_on(Shelf *shelf, const Histories *all, const TimelineSpan *left, uint32_t segment_size, bool *found,
                    Error *error)
{
    ShelvedFile file;
    if (!shelf_find(shelf, segment_name(left->timeline, left->end, segment_size).text, &file, error))
        return false;
    *found = file.exists && !file.is_unfinished;
    for (const History *other = all->items; other < all->items + all->count; other++) {
        const TimelineSpan *span = history_span(other, left->timeline);
        *found |= span && span->end != SCN_MAX && span->end >= left->end && span[1].timeline != left[1].timeline;
    }
    return true;
}

static bool find_doubt(Shelf *shelf, const BaseBackup *backup, const Histories *all, Lineage *lineage, Error *error)
{
    const History *newest = &all->items[all->count - 1];
    for (const TimelineSpan *left = history_span(newest, backup->timeline); left->end != SCN_MAX; left++) {
        bool doubtful = false;
        if (!went_on(shelf, all, left, backup->identity.segment_size, &doubtful, error))
            return false;
        if (doubtful) {
            lineage->doubtful_fork = left->end;
            lineage->doubtful_timeline = left->timeline;
            break;
        }
        log_info("timeline %u is followed from %s on", left[1].timeline, scn_text(left->end).text);
    }
    return true;
}

bool lineage_find(Shelf *shelf, const BaseBackup *backup, uint32_t timeline, Lineage *lineage, Error *error)
{
    Histories all = {0};
    *lineage = (Lineage){0};
    const bool done = find_descendants(shelf, backup, timeline, &all, error) &&
                      (timeline != 0 || find_doubt(shelf, backup, &all, lineage, error));
    for (size_t at = 0; at < all.count; at++) {
        if (timeline != 0 ? history_timeline(&all.items[at]) == timeline : at + 1 == all.count)
            lineage->history = all.items[at];
        else
            history_free(&all.items[at]);
    }
    free(all.items);
    return done &&
           (lineage->history.count > 0 ||
            error_set(error, ERROR_FAILED, "Its .history file must be in the archive, and fork after the backup.",
                      "timeline %u does not descend from the backup, which is on timeline %u", timeline,
                      backup->timeline));
}

bool lineage_refuse(const Lineage *lineage, Error *error)
{
    const uint32_t newest = history_timeline(&lineage->history);
    error_set(error, ERROR_FAILED, NULL,
              "cannot mine past %s: timeline %u goes on there, and so does the server that is on timeline %u",
              scn_text(lineage->doubtful_fork).text, lineage->doubtful_timeline, newest);
    return error_hint(error,
                      "One may be a trial of a restore. Say which is production's, such as --timeline %u or "
                      "--timeline %u.",
                      lineage->doubtful_timeline, newest);
}
