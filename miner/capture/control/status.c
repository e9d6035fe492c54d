#include "miner/capture/control/status.h"

#include "common/base/text.h"
#include "common/home/source.h"
#include "miner/capture/control/outlook.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/retention/backup_record.h"

enum {
    LONGEST_TRANSACTIONS = 5
};

/* A backup that holds more log than this, or holds any and is older than this, is warned of. */
#define OLD_BACKUP_BYTES (UINT64_C(64) << 30)
#define OLD_BACKUP_MS (INT64_C(7) * 24 * 60 * 60 * 1000)

static uint64_t distance(Scn from, Scn to)
{
    return from != 0 && to > from ? to - from : 0;
}

static void add_warning(json_t *status, const Error *warning)
{
    json_t *item = json_object();
    tree_set_text(item, "message", warning->message);
    tree_set_text(item, "hint", warning->hint);
    json_array_append_new(tree_array(status, "warnings"), item);
}

static void warn_of_missed_build(json_t *status, const StoredBuild *build)
{
    Error warning;
    error_set(&warning, ERROR_FAILED, "Run `placer-ship build` for it again, on the primary.",
              "database \"%s\" is not captured: its build starts at %s, which capture had passed or a failover left",
              build->database, scn_text(build->start_scn).text);
    add_warning(status, &warning);
}

/* A database whose build is still to be taken is shown too, since it can be instantiated already. */
static void add_databases(const Outlook *outlook, json_t *status)
{
    json_t *databases = json_deep_copy(tree_object(outlook->point.facts, "databases"));
    tree_set(status, "databases", databases);
    for (size_t at = 0; at < outlook->build_count; at++) {
        const StoredBuild *build = &outlook->builds[at];
        if (build_use(&outlook->point, &outlook->history, build) != BUILD_PENDING ||
            json_object_get(databases, build->database))
            continue;
        json_t *database = tree_object(databases, build->database);
        tree_set_int(database, "oid", build->database_oid);
        tree_set_scn(database, "build_scn", build->start_scn);
        tree_set_scn(database, "build_end", build->end_scn);
    }
    for (size_t at = 0; at < outlook->build_count; at++) {
        const StoredBuild *build = &outlook->builds[at];
        if (build_use(&outlook->point, &outlook->history, build) == BUILD_MISSED &&
            !json_object_get(databases, build->database))
            warn_of_missed_build(status, build);
    }
}

static void add_start(json_t *status)
{
    const char *name;
    json_t *database;
    Scn latest = 0;
    json_object_foreach(json_object_get(status, "databases"), name, database) {
        const Scn known = tree_scn(database, "start_scn");
        const Scn start = known != 0 ? known : tree_scn(database, "build_end");
        tree_set_scn(database, "start_scn", start);
        tree_set_bool(database, "start_is_final", tree_bool(database, "start_is_final"));
        tree_set_int(database, "skipped", tree_int(database, "skipped"));
        json_object_del(database, "build_end");
        latest = start > latest ? start : latest;
    }
    tree_set_scn(status, "start_scn", latest);
}

static bool add_identity(const char *home, const Outlook *outlook, json_t *status, Error *error)
{
    json_t *source;
    if (!source_load(home, &source, error))
        return false;
    const uint64_t system_id = tree_u64(source, "system_id");
    const uint32_t segment_size = (uint32_t)tree_int(source, "segment_size");
    json_decref(source);
    tree_set(status, "system_id", json_null());
    if (system_id != 0)
        tree_set_u64(status, "system_id", system_id);
    tree_set(status, "timeline", outlook->timeline != 0 ? json_integer(outlook->timeline) : json_null());

    uint32_t timeline;
    Scn received;
    if (!log_store_end(home, segment_size, &timeline, &received, error))
        return false;
    /* Logs that were mined may have been purged. */
    tree_set_scn(status, "received_scn", received != 0 ? received : outlook->point.scn);
    return true;
}

static void add_progress(const char *home, const Outlook *outlook, json_t *status)
{
    QueueHead head;
    Error torn;
    if (!queue_head_load(home, &head, &torn))
        head.end = outlook->point.queue;
    const Scn captured = scn_max(head.end.through, outlook->point.scn);
    const Timestamp saved_time = tree_time(outlook->point.facts, "last_time");
    tree_set_scn(status, "captured_scn", captured);
    tree_set_time(status, "captured_time", head.end.last_time > saved_time ? head.end.last_time : saved_time);
    const Scn mined_to = scn_max(captured, outlook->required);
    tree_set_int(status, "unmined_bytes", (int64_t)distance(mined_to, tree_scn(status, "received_scn")));
    tree_set_bool(status, "paused", capture_is_paused(home));
}

static void add_logs(const Outlook *outlook, json_t *status)
{
    const uint32_t size = outlook->identity.segment_size;
    tree_set_scn(status, "required_checkpoint_scn", outlook->required);
    tree_set_text(status, "required_log", NULL);
    tree_set(status, "missing_logs", survey_gaps(&outlook->survey, &outlook->history));
    if (outlook->history.count > 0) {
        const uint32_t timeline = history_file_timeline(&outlook->history, outlook->required, size);
        tree_set_text(status, "required_log", segment_name(timeline, outlook->required, size).text);
    }
}

static void add_open_transactions(const CommitPoint *point, json_t *status)
{
    const json_t *open = json_object_get(point->facts, "open");
    tree_set_int(status, "open_transactions", (int64_t)json_array_size(open));
    json_t *longest = tree_array(status, "longest_transactions");
    for (size_t at = 0; at < LONGEST_TRANSACTIONS && at < json_array_size(open); at++)
        json_array_append(longest, json_array_get(open, at));
}

static bool add_backup(const char *home, const Outlook *outlook, json_t *status, Error *error)
{
    BackupRecord record;
    tree_set(status, "backup", json_null());
    if (!backup_record_load(home, &record, error))
        return false;
    if (record.time == 0)
        return true;
    const uint64_t held = distance(backup_record_hold(&record, outlook->identity.system_id), outlook->required);
    json_t *backup = json_object();
    tree_set_text(backup, "folder", record.folder.text);
    tree_set_time(backup, "time", record.time);
    tree_set_scn(backup, "scn", record.scn);
    tree_set_int(backup, "held_bytes", (int64_t)held);
    tree_set(status, "backup", backup);

    const int64_t age_ms = (clock_now() - record.time) / 1000;
    if (held >= OLD_BACKUP_BYTES || (held > 0 && age_ms >= OLD_BACKUP_MS)) {
        Error warning;
        error_set(&warning, ERROR_FAILED,
                  "Take a newer one with `placer backup DIR`, or let it go with `placer backup --forget`.",
                  "the home's newest backup is %s old, and holds %s of log in the source's archive",
                  duration_text(age_ms).text, size_text(held).text);
        add_warning(status, &warning);
    }
    return true;
}

static bool describe(const char *home, const Outlook *outlook, json_t *status, Error *error)
{
    RestartPoint oldest;
    if (!add_identity(home, outlook, status, error) || !restart_point_oldest(home, &oldest, error))
        return false;
    tree_array(status, "warnings");
    const Scn kept = oldest.scn != 0 ? oldest.scn : outlook->required;
    const Scn purged_to = tree_scn(outlook->point.facts, "first_scn");
    tree_set_scn(status, "first_scn", scn_max(purged_to, kept));
    add_databases(outlook, status);
    add_start(status);
    add_logs(outlook, status);
    add_progress(home, outlook, status);
    add_open_transactions(&outlook->point, status);
    return add_backup(home, outlook, status, error);
}

bool capture_describe(const char *home, json_t *status, Error *error)
{
    Outlook outlook;
    const bool done = outlook_take(home, &outlook, error) && describe(home, &outlook, status, error);
    outlook_free(&outlook);
    return done;
}
