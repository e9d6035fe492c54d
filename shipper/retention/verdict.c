#include "shipper/retention/verdict.h"

#include "common/wire/peer.h"
#include "shipper/archive/upload.h"

#include <strings.h>

bool retention_choose(Retention *retention, const Arguments *arguments, Error *error)
{
    const char *given = arguments_value(arguments, "policy");
    *retention = (Retention){0};
    for (; retention->policy < INVENTORY_POLICIES; retention->policy++) {
        if (strcasecmp(given ? given : "mined", POLICY_NAMES[retention->policy]) == 0)
            return true;
    }
    return error_set(error, ERROR_CONFIG, "It is shipped, mined or applied.", "there is no policy \"%s\"", given);
}

bool retention_ask(Retention *retention, const Settings *settings, Error *error)
{
    if ((retention->link || settings_connect(settings, &retention->link, error)) &&
        peer_ask(retention->link, &retention->inventory, error))
        return true;
    link_close(retention->link);
    retention->link = NULL;
    return error_prefix(error, "could not ask the mining host");
}

void retention_close(Retention *retention)
{
    link_close(retention->link);
    inventory_free(&retention->inventory);
}

bool retention_check_name(const char *text, Error *error)
{
    return log_name_kind(basename(text)) != LOG_NAME_OTHER ||
           error_set(error, ERROR_CONFIG, "A log's name has 24 digits in upper case, as 000000010000000000000003 has.",
                     "\"%s\" is not the name of a log", text);
}

static const PurgeLimit *limit_of(const Retention *retention)
{
    return &retention->inventory.limits[retention->policy];
}

bool retention_oldest(const Retention *retention, SegmentId *oldest, Error *reason)
{
    const Inventory *inventory = &retention->inventory;
    const PurgeLimit *limit = limit_of(retention);
    if (inventory->system_id == 0 || limit->scn == 0)
        return error_set(reason, ERROR_FAILED, NULL, "every log is held by %s", limit->reason);
    oldest->start = segment_start(limit->scn, inventory->segment_size);
    /* Tools that sort by name then also keep the older timeline's copy of a segment with a fork in it. */
    oldest->timeline = history_timeline_at(&inventory->captured, oldest->start);
    return true;
}

static bool check_cluster(const Inventory *inventory, const char *name, const char *path, Error *reason)
{
    SegmentHeader header;
    Error unreadable = {0};
    /* A file that says nothing of itself is judged by its name. */
    return !path || log_name_kind(name) == LOG_NAME_BACKUP || !upload_read_header(path, name, &header, &unreadable) ||
           header.system_id == inventory->system_id ||
           segment_refuse_stranger(name, header.system_id, inventory->system_id, reason);
}

static bool place(const Retention *retention, const char *name, const char *path, SegmentId *id, SegmentId *oldest,
                  Error *reason)
{
    const Inventory *inventory = &retention->inventory;
    if (log_name_kind(name) == LOG_NAME_HISTORY)
        return error_set(reason, ERROR_FAILED, NULL, "\"%s\" is needed: timeline histories always are", name);
    if (!retention_oldest(retention, oldest, reason))
        return error_prefix(reason, "log \"%s\" is needed", name);
    if (!check_cluster(inventory, name, path, reason))
        return false;
    return (segment_name_parse(name, inventory->segment_size, &id->timeline, &id->start) &&
            history_span(&inventory->captured, id->timeline)) ||
           error_set(reason, ERROR_FAILED, NULL, "log \"%s\" may be needed: it does not lead to capture's timeline %u",
                     name, history_timeline(&inventory->captured));
}

bool retention_releases(const Retention *retention, const char *name, const char *path, Error *reason)
{
    SegmentId id = {0};
    SegmentId oldest = {0};
    return place(retention, name, path, &id, &oldest, reason) &&
           (id.start < oldest.start || error_set(reason, ERROR_FAILED, NULL, "log \"%s\" is needed: it is held by %s",
                                                 name, limit_of(retention)->reason));
}

bool retention_releases_before(const Retention *retention, const char *name, const char *path, Error *reason)
{
    SegmentId id = {0};
    SegmentId oldest = {0};
    if (!place(retention, name, path, &id, &oldest, reason))
        return false;
    return id.start <= oldest.start ||
           error_set(reason, ERROR_FAILED, NULL, "log \"%s\" and those after it are needed: they are held by %s",
                     segment_name(oldest.timeline, oldest.start, retention->inventory.segment_size).text,
                     limit_of(retention)->reason);
}
