#include "miner/capture/state.h"

#include "common/base/log.h"
#include "miner/capture/failover/fork.h"
#include "miner/capture/saved/restart_point.h"

#include <errno.h>

enum {
    STEP_BUDGET = 4 << 20 /* bytes of log between looks at the clock, the builds and the operator */
};

static bool look_at_builds(Capture *capture, Error *error)
{
    /* Until the first is taken, it is source.json that says which cluster's builds count. */
    if (!folder_changed(build_store_folder(capture->home).text, &capture->builds_stamp) && capture->miner)
        return true;
    const History *history = capture->log ? home_log_history(capture->log) : NULL;
    return build_next(capture->home, &capture->point, history, &capture->next_build, error);
}

static bool look_at_logs(Capture *capture, Error *error)
{
    if (!folder_changed(log_store_folder(capture->home).text, &capture->logs_stamp))
        return true;
    return survey_take(capture->home, home_log_history(capture->log), capture->point.identity.segment_size,
                       capture->point.scn, &capture->survey, error);
}

static bool wait_for_history(uint32_t timeline, Step *step)
{
    step->kind = STEP_WAITING;
    survey_refuse_timeline(timeline, &step->problem);
    return true;
}

static bool start_following(Capture *capture, uint32_t timeline, Step *step, Error *error)
{
    Error failure;
    if (home_log_follow(capture->log, timeline, &failure)) {
        capture->logs_stamp = capture->builds_stamp = (FolderStamp){0};
        return true;
    }
    if (failure.system_code == ENOENT)
        return wait_for_history(timeline, step);
    *error = failure;
    return false;
}

static void describe_stranding(const Capture *capture, const Fork *fork, Step *step)
{
    step->kind = STEP_STRANDED;
    error_set(
        &step->problem, ERROR_FAILED,
        "Run `placer capture rewind`, which saves the stranded commits as SQL and goes on along the new timeline.",
        "timeline %u forks from timeline %u at %s, and changes up to %s have been delivered from past that fork",
        fork->new_timeline, fork->old_timeline, scn_text(fork->scn).text,
        scn_text(capture->point.queue.last_commit).text);
}

/* Only a rewind makes the miner forget one. */
static bool has_skips_past(const CommitPoint *point, Scn fork)
{
    const json_t *skips = json_object_get(point->facts, "skips");
    return tree_scn(json_array_get(skips, json_array_size(skips) - 1), "scn") > fork;
}

static bool change_timeline(Capture *capture, Step *step, Error *error)
{
    CommitPoint *point = &capture->point;
    Fork fork;
    if (!capture_checkpoint(capture, error) || !fork_find(capture->home, point->timeline, &fork, error) ||
        !fork_check_builds(point, &fork, error))
        return false;
    Scn stranded = point->queue.last_commit >= fork.scn ? point->queue.last_commit : 0;
    if (stranded == 0)
        stranded = has_skips_past(point, fork.scn) ? point->scn : miner_cut_back(capture->miner, fork.scn);
    if (stranded != 0) {
        describe_stranding(capture, &fork, step);
        return true;
    }
    if (!fork_record(capture->home, point, &fork, error) ||
        !restart_point_remove_after(capture->home, fork.scn, error) ||
        !start_following(capture, fork.new_timeline, step, error))
        return false;
    point->timeline = fork.new_timeline;
    point->scn = miner_progress(capture->miner).next;
    log_info("following timeline %u, which forks from timeline %u at %s", fork.new_timeline, fork.old_timeline,
             scn_text(fork.scn).text);
    return capture_checkpoint(capture, error);
}

/* Notes the record at fault, and sets the log aside if it failed a check. Returns false. */
static bool handle_failure(Capture *capture, Error *error)
{
    const MinerProgress progress = miner_progress(capture->miner);
    uint32_t timeline;
    Scn first, last;
    const bool damaged = miner_damage(capture->miner, &timeline, &first, &last);
    if (!error_is_retryable(error))
        capture->fault = damaged ? progress.next : progress.last_record;
    if (!damaged)
        return false;
    const uint32_t size = capture->point.identity.segment_size;
    for (Scn start = segment_start(first, size); start <= last; start += size) {
        const SegmentId id = {history_file_timeline(home_log_history(capture->log), start, size), start};
        Error failure;
        if (!log_store_reject(capture->home, id, size, &failure))
            log_warning("%s", failure.message);
    }
    return error_hint(error, "The log is set aside and the shipper is asked for it again. If the archive's copy is "
                             "damaged too, put a good one there.");
}

static bool mine(Capture *capture, Scn limit, MinerStop *stop, Error *error)
{
    const Scn before = capture->point.scn;
    queue_writer_expect_more(capture->writer, true);
    if (!miner_run(capture->miner, scn_min(limit, capture_next_break(capture)), STEP_BUDGET, stop, error))
        return handle_failure(capture, error);
    const Scn next = miner_progress(capture->miner).next;
    capture->point.scn = next;
    if (*stop == MINER_LIMIT && next < limit)
        *stop = MINER_BUDGET;
    queue_writer_expect_more(capture->writer, *stop == MINER_BUDGET);
    return (next == before || capture_queue_breaks(capture, error)) &&
           queue_writer_publish(capture->writer, next == before ? 0 : next, error);
}

/* Commits that readers were shown before a crash count as delivered, so they are mined again before a fork is judged.
 */
static bool follow_failover(Capture *capture, Step *step, Error *error)
{
    if (capture->point.scn <= capture->published_through) {
        MinerStop stop;
        if (!mine(capture, capture->published_through + 1, &stop, error))
            return false;
        if (stop == MINER_BUDGET)
            return true;
    }
    capture->published_through = 0;
    return change_timeline(capture, step, error);
}

static void explain_end_of_log(const Capture *capture, Step *step)
{
    const Survey *survey = &capture->survey;
    const Scn wanted = miner_progress(capture->miner).wanted;
    step->kind = STEP_IDLE;
    for (const Gap *gap = survey->gaps; gap < survey->gaps + survey->gap_count; gap++) {
        if (gap->first.start <= wanted && wanted < gap->end) {
            step->kind = STEP_WAITING;
            survey_refuse_gap(survey, gap, &step->problem);
        }
    }
}

static bool mine_on(Capture *capture, Scn limit, Step *step, Error *error)
{
    /* In this order, no log past the start of a build is read before that build is known. */
    const Scn end = scn_min(limit, survey_end(&capture->survey, capture->home));
    const Scn hold = build_store_hold(capture->home);
    if (!look_at_builds(capture, error))
        return false;
    const Scn build = capture->next_build.start_scn != 0 ? capture->next_build.start_scn : SCN_MAX;
    if (capture->point.scn >= build)
        return capture_take_build(capture, error);

    MinerStop stop;
    if (!mine(capture, scn_min(end, scn_min(hold, build)), &stop, error))
        return false;
    if (stop == MINER_END_OF_LOG)
        explain_end_of_log(capture, step);
    else if (stop == MINER_LIMIT && capture->point.scn < build)
        step->kind = hold < end ? STEP_HELD : STEP_IDLE;
    return true;
}

/* An earlier build that is still on its way could not be taken after a later one. */
static bool begin(Capture *capture, Step *step, Error *error)
{
    const Scn hold = build_store_hold(capture->home);
    if (!look_at_builds(capture, error))
        return false;
    const Scn build = capture->next_build.start_scn;
    if (build != 0 && build <= hold)
        return capture_take_build(capture, error);
    step->kind = build == 0 ? STEP_IDLE : STEP_HELD;
    return true;
}

bool capture_step(Capture *capture, Scn limit, Step *step, Error *error)
{
    step->kind = STEP_MORE;
    if (!capture->miner)
        return begin(capture, step, error);
    if (home_log_history(capture->log)->count == 0)
        return start_following(capture, capture->point.timeline, step, error);
    if (!look_at_logs(capture, error))
        return false;
    const Survey *survey = &capture->survey;
    if (survey->newest_timeline > survey->newest_history)
        return wait_for_history(survey->newest_timeline, step);
    if (survey->newest_history > capture->point.timeline)
        return follow_failover(capture, step, error);
    return mine_on(capture, limit, step, error);
}
