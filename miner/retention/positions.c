#include "miner/retention/positions.h"

#include "common/home/consumer.h"
#include "common/home/source.h"
#include "miner/capture/control/outlook.h"
#include "miner/capture/failover/fork.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/retention/backup_record.h"
#include "miner/retention/queue_holds.h"

#include <stdio.h>
#include <stdlib.h>

static void lower(RetentionLimit *limit, Scn scn, const char *format, ...) PRINTF_LIKE(3, 4);

static void lower(RetentionLimit *limit, Scn scn, const char *format, ...)
{
    if (scn >= limit->scn)
        return;
    limit->scn = scn;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(limit->reason, sizeof limit->reason, format, arguments);
    va_end(arguments);
}

static void lower_all(RetentionPositions *positions, Scn scn, const char *reason)
{
    for (RetentionPolicy policy = 0; policy < POLICY_COUNT; policy++)
        lower(&positions->limits[policy], scn, "%s", reason);
}

/* With every database dropped, logs keep coming and only the last is held, so that the limit moves on with them. */
static bool hold_last_log(const char *home, const Outlook *outlook, RetentionPositions *positions, Error *error)
{
    uint32_t timeline;
    Scn received;
    if (!log_store_end(home, positions->segment_size, &timeline, &received, error))
        return false;
    positions->required = received != 0 ? received - 1 : outlook->point.queue.through;
    lower_all(positions, positions->required, "the home, which waits for a dictionary build");
    return true;
}

/* Past a fork, capture needs the new timeline from there on, and may have to go back to a restart point. */
static bool hold_for_fork(const char *home, const Outlook *outlook, RetentionPositions *positions, Error *error)
{
    Fork fork;
    RestartPoint restart;
    if (outlook->history.count == 0 || outlook->survey.newest_history <= outlook->timeline)
        return true;
    if (!fork_find(home, outlook->timeline, &fork, error) || !restart_point_before(home, fork.scn, &restart, error))
        return false;
    const bool passed = fork.scn < outlook->required;
    if (passed)
        positions->required = fork.scn;
    char *reason = string_format("capture, which has yet to follow the fork at %s to timeline %u",
                                 scn_text(fork.scn).text, fork.new_timeline);
    lower_all(positions, passed ? restart.scn : fork.scn, reason);
    free(reason);
    return true;
}

static bool hold_for_backup(const char *home, RetentionPositions *positions, Error *error)
{
    BackupRecord backup;
    if (!backup_record_load(home, &backup, error))
        return false;
    char *reason = string_format("the home's backup of %.19sZ, which a restore would mine on from",
                                 timestamp_text(backup.time).text);
    lower_all(positions, backup_record_hold(&backup, positions->system_id), reason);
    free(reason);
    return true;
}

static bool hold_for_consumers(const char *home, const CommitPoint *point, RetentionLimit *limit, Error *error)
{
    NameList names;
    bool done = consumer_list(home, &names, error);
    for (size_t at = 0; done && at < names.count; at++) {
        Consumer consumer;
        done = holder_load(home, names.names[at], &consumer, error);
        const Scn released = consumer.released.scn;
        if (done && consumer.exists && !consumer.ended && !consumer.lost && released < point->queue.last_commit)
            lower(limit, released, "%s \"%s\", which has finished the commits up to %s", consumer.kind, names.names[at],
                  scn_text(released).text);
        consumer_free(&consumer);
    }
    name_list_free(&names);
    return done;
}

static void hold_for_capture(const Outlook *outlook, RetentionPositions *positions)
{
    const Scn required = outlook->required, whole_to = outlook->survey.whole_to;
    positions->required = required;
    lower(&positions->limits[POLICY_SHIPPED], whole_to, "the mining host, which has every log up to %s",
          scn_text(whole_to).text);
    for (RetentionPolicy policy = POLICY_MINED; policy < POLICY_COUNT; policy++)
        lower(&positions->limits[policy], required, "capture, which has %s %s",
              outlook->point.scn != 0 ? "mined up to" : "yet to start at", scn_text(required).text);
}

static bool take_identity(const char *home, const Outlook *outlook, RetentionPositions *positions, Error *error)
{
    json_t *source;
    if (!source_load(home, &source, error))
        return false;
    positions->system_id = tree_u64(source, "system_id");
    positions->segment_size = (uint32_t)tree_int(source, "segment_size");
    positions->timeline = outlook->timeline;
    json_decref(source);
    return true;
}

static bool work_out(const char *home, const Outlook *outlook, RetentionPositions *positions, Error *error)
{
    if (!take_identity(home, outlook, positions, error))
        return false;
    if (positions->system_id == 0 || positions->system_id != outlook->identity.system_id)
        lower_all(positions, 0, "the home, which waits for a dictionary build");
    else if (outlook->required != 0)
        hold_for_capture(outlook, positions);
    else if (!hold_last_log(home, outlook, positions, error))
        return false;
    if (!hold_for_fork(home, outlook, positions, error))
        return false;
    positions->own = positions->limits[POLICY_MINED];
    return hold_for_backup(home, positions, error) &&
           hold_for_consumers(home, &outlook->point, &positions->limits[POLICY_APPLIED], error);
}

bool retention_positions(const char *home, RetentionPositions *positions, Error *error)
{
    *positions = (RetentionPositions){0};
    for (RetentionPolicy policy = 0; policy < POLICY_COUNT; policy++)
        positions->limits[policy].scn = SCN_MAX;
    /* Asked first, so that a build that is being stored is seen as one or the other. */
    lower_all(positions, build_store_hold(home), "a dictionary build that is under way");
    Outlook outlook;
    const bool done = outlook_take(home, &outlook, error) && work_out(home, &outlook, positions, error);
    outlook_free(&outlook);
    return done;
}
