#include "miner/capture/reporter.h"

#include "common/base/log.h"

enum {
    BUSIEST_TABLES = 10,
    /* The stream and the archive can deliver out of order, so a shorter wait is not worth an alarm. */
    QUIET_WAIT_MS = 1000,
};

static size_t find_busiest(const Miner *miner, const MinerTableCount **busiest)
{
    size_t count = 0;
    const MinerTableCount *table;
    for (size_t at = 0; (table = miner_next_table(miner, &at));) {
        size_t place = count < BUSIEST_TABLES ? count++ : BUSIEST_TABLES;
        for (; place > 0 && busiest[place - 1]->changes < table->changes; place--) {
            if (place < BUSIEST_TABLES)
                busiest[place] = busiest[place - 1];
        }
        if (place < BUSIEST_TABLES)
            busiest[place] = table;
    }
    return count;
}

static void add_tables(json_t *report, const Miner *miner)
{
    const MinerTableCount *busiest[BUSIEST_TABLES];
    const size_t count = find_busiest(miner, busiest);
    json_t *tables = tree_array(report, "tables");
    for (size_t at = 0; at < count; at++) {
        json_t *table = json_object();
        tree_set_text(table, "database", mined_database_name(miner, busiest[at]->database_oid));
        tree_set_text(table, "schema", busiest[at]->schema);
        tree_set_text(table, "table", busiest[at]->name);
        tree_set_int(table, "changes", (int64_t)busiest[at]->changes);
        json_array_append_new(tables, table);
    }
}

static json_t *new_report(const char *state, MinedCounts counts)
{
    json_t *report = json_object();
    tree_set_text(report, "state", state);
    tree_set_int(report, "transactions", (int64_t)counts.transactions);
    tree_set_int(report, "changes", (int64_t)counts.changes);
    return report;
}

static void publish(const Reporter *reporter, const Miner *miner, MinedCounts counts, const Error *problem)
{
    json_t *report = new_report(problem ? "waiting" : "running", counts);
    if (problem)
        tree_set_error(report, "problem", problem);
    if (miner) {
        const MinerProgress progress = miner_progress(miner);
        tree_set_scn(report, "scn", progress.last_commit);
        tree_set_time(report, "commit_time", progress.last_time);
        tree_set_scn(report, "through_scn", progress.next);
        tree_set_int(report, "memory_bytes", (int64_t)progress.memory_bytes);
        tree_set_int(report, "spilled_bytes", (int64_t)progress.spilled_bytes);
        add_tables(report, miner);
    }
    report_publish(reporter->home, "capture", report);
}

/* Returns whether a wait has begun or ended. */
static bool follow_wait(Reporter *reporter, const Step *step)
{
    if (step->kind != STEP_WAITING)
        reporter->waiting_since_ms = 0;
    else if (reporter->waiting_since_ms == 0)
        reporter->waiting_since_ms = clock_ms();
    const bool waiting = reporter->waiting_since_ms != 0 && clock_ms() - reporter->waiting_since_ms >= QUIET_WAIT_MS;
    if (waiting == reporter->wait_reported)
        return false;
    reporter->wait_reported = waiting;
    if (waiting)
        log_error(&step->problem);
    else
        log_info("the wait is over, and capture goes on");
    return true;
}

void reporter_update(Reporter *reporter, const Capture *capture, const Step *step, bool closing)
{
    const Miner *miner = capture_miner(capture);
    const MinerProgress progress = miner ? miner_progress(miner) : (MinerProgress){0};
    const MinedCounts counts = {reporter->earlier.transactions + progress.transactions,
                                reporter->earlier.changes + progress.changes};
    const bool urgent = follow_wait(reporter, step) || reporter->resting || closing;
    reporter->behind = reporter->behind || progress.next != reporter->reported_scn;
    if (urgent || (reporter->behind && report_is_due(&reporter->timer))) {
        publish(reporter, miner, counts, reporter->wait_reported ? &step->problem : NULL);
        reporter->reported_scn = progress.next;
        reporter->behind = reporter->resting = false;
    }
    if (closing)
        reporter->earlier = counts;
}

void reporter_rest(Reporter *reporter, bool paused)
{
    if (reporter->resting && reporter->resting_paused == paused)
        return;
    reporter->resting = true;
    reporter->resting_paused = paused;
    if (paused)
        log_info("capture is paused; `placer capture resume` lets it go on");
    report_publish(reporter->home, "capture", new_report(paused ? "paused" : "running", reporter->earlier));
}

bool reporter_is_behind(const Reporter *reporter)
{
    return reporter->behind;
}
