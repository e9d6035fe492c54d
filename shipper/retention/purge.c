#include "shipper/retention/purge.h"

#include "common/base/calendar.h"
#include "common/base/log.h"
#include "shipper/archive/listing.h"
#include "shipper/archive/upload.h"

#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    const Retention *retention;
    const PurgePlan *plan;
    PurgeTally *tally;
    Scn backups_from;
    Timestamp young_from;
} Purge;

static bool is_this_cluster(const Purge *purge, const char *path, const char *name)
{
    SegmentHeader header;
    Error unreadable = {0};
    return upload_read_header(path, name, &header, &unreadable) &&
           header.system_id == purge->retention->inventory.system_id;
}

/* Histories and backup labels are tiny, and stay. */
static bool visit(const char *name, void *context, Error *error)
{
    Purge *purge = context;
    const LogNameKind kind = log_name_kind(name);
    const Path path = path_format("%s/%s", purge->plan->folder, name);
    SegmentId id;
    Error reason = {0};
    struct stat facts;
    if ((kind != LOG_NAME_SEGMENT && kind != LOG_NAME_PARTIAL) ||
        !retention_releases(purge->retention, name, NULL, &reason) ||
        !segment_name_parse(name, purge->retention->inventory.segment_size, &id.timeline, &id.start) ||
        id.start >= purge->backups_from || stat(path.text, &facts) != 0 ||
        facts.st_mtim.tv_sec * MICROSECONDS_PER_SECOND >= purge->young_from)
        return true;
    if (!is_this_cluster(purge, path.text, name)) {
        purge->tally->strangers++;
        return true;
    }
    if (purge->plan->list)
        puts(name);
    if (purge->plan->remove && !file_remove(path.text, error))
        return false;
    purge->tally->files++;
    purge->tally->bytes += (uint64_t)facts.st_size;
    log_progress("%zu logs", purge->tally->files);
    return true;
}

bool purge_archive(const Retention *retention, const PurgePlan *plan, PurgeTally *tally, Error *error)
{
    Purge purge = {retention, plan, tally, SCN_MAX, plan->keep_ms > 0 ? clock_now() - plan->keep_ms * 1000 : INT64_MAX};
    uint32_t timeline = 0;
    *tally = (PurgeTally){0};
    if (plan->keep_from && retention->inventory.system_id != 0 &&
        !segment_name_parse(plan->keep_from, retention->inventory.segment_size, &timeline, &purge.backups_from))
        return error_set(error, ERROR_CONFIG, NULL, "\"%s\" is not the name of a segment of this cluster",
                         plan->keep_from);
    const bool done = listing_walk(plan->folder, visit, &purge, error);
    log_progress_end();
    return done;
}
