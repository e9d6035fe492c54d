#include "apply/postgres/run/checkpoint.h"

#include "apply/postgres/books/summary.h"
#include "apply/postgres/errors/queue.h"

enum {
    FLUSH_INTERVAL_MS = 1000,
    RESTORE_POINT_INTERVAL_MS = 10 * 1000,
    NOTES_INTERVAL_MS = 2000,
    EXPIRY_INTERVAL_MS = 60 * 1000,
};

static bool report_is_stale(const Checkpoints *checkpoints)
{
    return checkpoints->reported != committer_done(checkpoints->committer).position.scn ||
           checkpoints->reported_through != checkpoints->through ||
           checkpoints->reported_delayed != checkpoints->delayed;
}

static void report(Checkpoints *checkpoints)
{
    const Committer *committer = checkpoints->committer;
    const ApplySettings *settings = committer->settings;
    const Point done = committer_done(committer);
    json_t *report = json_object();
    tree_set_text(report, "state", "running");
    tree_set_scn(report, "scn", done.position.scn);
    tree_set_time(report, "commit_time", done.commit_time);
    tree_set_scn(report, "through_scn", checkpoints->through);
    tree_set_int(report, "transactions", (int64_t)committer->transactions);
    tree_set_int(report, "changes", (int64_t)committer->changes);
    tree_set_bool(report, "delayed", checkpoints->delayed);
    tree_set(report, "warnings", json_incref(committer->intake->warnings));
    report_publish(settings->home, path_format("apply.%s", settings->name).text, report);
    checkpoints->reported = done.position.scn;
    checkpoints->reported_through = checkpoints->through;
    checkpoints->reported_delayed = checkpoints->delayed;
}

void checkpoints_report_if_changed(Checkpoints *checkpoints)
{
    if (report_is_stale(checkpoints))
        report(checkpoints);
}

static bool summarize(Checkpoints *checkpoints, Error *error)
{
    Writer *writer = checkpoints->committer->writer;
    PGconn *target = writer->session.connection;
    writer->wrote_records = false;
    checkpoints->summarized_ms = clock_ms();
    return error_queue_drop_void(target, writer->settings->id.text, &checkpoints->has_stopped_error, error) &&
           summary_refresh_notes(target, writer->settings, &checkpoints->has_notes, error);
}

static bool has_just_passed_loads(const Checkpoints *checkpoints)
{
    const Committer *committer = checkpoints->committer;
    const Scn bound = snapshots_last_bound(committer->intake->loaded.snapshots);
    return !checkpoints->past_loads && !committer_is_busy(committer) &&
           (committer_done(committer).position.scn >= bound || checkpoints->through >= bound);
}

/* Until then the tables showed different moments, so some DDL had to be put off. */
static bool carry_postponed(Checkpoints *checkpoints, Error *error)
{
    Committer *committer = checkpoints->committer;
    checkpoints->past_loads = true;
    return progress_begin_aside(&committer->writer->session, committer->settings->id.text,
                                committer->intake->tags.source ? committer->intake->tags.source : "", error) &&
           writer_retry_postponed(committer->writer, error) && writer_commit(committer->writer, error);
}

static bool flush(Checkpoints *checkpoints, Error *error)
{
    Committer *committer = checkpoints->committer;
    const ApplySettings *settings = committer->settings;
    if (has_just_passed_loads(checkpoints) && !carry_postponed(checkpoints, error))
        return false;
    if (!committer_is_busy(committer))
        checkpoints->exact_ms = clock_ms();
    const Point done = committer_done(committer);
    const bool exact = !committer_is_busy(committer) && checkpoints->past_loads;
    if (!progress_flush(&committer->writer->session, settings->id.text, &done, exact, error) ||
        !consumer_release(settings->home, settings->name, "apply", &done.position, error))
        return false;
    checkpoints->flushed = done.position.scn;
    checkpoints->flushed_ms = clock_ms();
    return !(committer->writer->wrote_records || checkpoints->has_stopped_error) || summarize(checkpoints, error);
}

static bool expire(Checkpoints *checkpoints, Error *error)
{
    checkpoints->expired_ms = clock_ms();
    return progress_expire_records(&checkpoints->committer->writer->session, checkpoints->committer->settings, error);
}

static bool needs_flush(const Checkpoints *checkpoints)
{
    return committer_done(checkpoints->committer).position.scn != checkpoints->flushed ||
           checkpoints->committer->writer->wrote_records || has_just_passed_loads(checkpoints);
}

bool checkpoints_pending(const Checkpoints *checkpoints)
{
    return needs_flush(checkpoints) || report_is_stale(checkpoints);
}

/* An operator deletes a note on the target, or `repair` a damaged summary, and neither raises an event here. */
static bool summary_may_be_stale(const Checkpoints *checkpoints, int64_t now)
{
    return now - checkpoints->summarized_ms >= NOTES_INTERVAL_MS &&
           (checkpoints->has_notes || !summary_exists(checkpoints->committer->settings));
}

bool checkpoints_tick(Checkpoints *checkpoints, Error *error)
{
    const int64_t now = clock_ms();
    Committer *committer = checkpoints->committer;
    const bool flush_is_due = needs_flush(checkpoints) && now - checkpoints->flushed_ms >= FLUSH_INTERVAL_MS;
    /* A restore point needs a moment with no lane at work, which a long backlog would never give. */
    if (flush_is_due && committer->settings->keep_order && now - checkpoints->exact_ms >= RESTORE_POINT_INTERVAL_MS &&
        !committer_drain(committer, error))
        return false;
    if (flush_is_due && !flush(checkpoints, error))
        return false;
    if (summary_may_be_stale(checkpoints, now) && !summarize(checkpoints, error))
        return false;
    if (report_is_stale(checkpoints) && report_is_due(&checkpoints->timer))
        report(checkpoints);
    return now - checkpoints->expired_ms < EXPIRY_INTERVAL_MS || expire(checkpoints, error);
}

bool checkpoints_force(Checkpoints *checkpoints, Error *error)
{
    if (!flush(checkpoints, error) || !expire(checkpoints, error))
        return false;
    report(checkpoints);
    return true;
}
