#include "apply/postgres/run/worker.h"

#include "apply/load/adopt.h"
#include "apply/load/listing.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/conflicts.h"
#include "apply/postgres/books/rules.h"
#include "apply/postgres/run/checkpoint.h"
#include "apply/postgres/run/lookahead.h"
#include "apply/postgres/run/stream.h"
#include "apply/postgres/write/handler.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    IDLE_WAIT_MS = 500,
    SETTLING_WAIT_MS = 50, /* while a report or a flush is still to come */
    LANE_POLL_MS = 2,
    HOLD_CHECK_MS = 200,
    COMMITS_PER_TICK = 4096,
};

typedef enum {
    GOING_ON,
    FINISHED,
    LETTING_GO, /* a command wants the books: see books_hold() */
} Course;

typedef struct {
    ApplySettings *settings;
    Holds *holds;
    Writer writer;
    Intake intake;
    Committer committer;
    Checkpoints checkpoints;
    Batch batch;
    Lookahead lookahead;
    Scn until;
    Course course;
    uint64_t commits;
    int64_t hold_checked_ms;
} Worker;

static bool read_consumer(Worker *worker, Error *error)
{
    Consumer consumer;
    const bool read = consumer_load(worker->settings->home, worker->settings->name, &consumer, error);
    worker->until = read && consumer.until ? consumer.until : SCN_MAX;
    consumer_free(&consumer);
    return read;
}

static bool open_worker(Worker *worker, ApplySettings *settings, Error *error)
{
    worker->settings = settings;
    worker->holds = holds_new();
    worker->committer = (Committer){.settings = settings, .writer = &worker->writer, .intake = &worker->intake};
    worker->checkpoints = (Checkpoints){.committer = &worker->committer};
    if (!read_consumer(worker, error) ||
        !writer_open(&worker->writer, settings, worker->holds, loaded_covers, &worker->intake.loaded, error))
        return false;
    PGconn *target = worker->writer.session.connection;
    Progress progress;
    if (!books_acquire(target, settings->id.text, error) || !books_expect_entry(target, settings, &progress, error) ||
        !consumer_check_not_stranded(settings->home, settings->name, &progress.position, error) ||
        !target_rules_take(target, settings, error) || !handlers_look_up(target, settings, error) ||
        (!settings->history && !adopt_objects_once(target, settings, error)) ||
        !listing_note_once(target, settings, error) ||
        (settings->uses_latest && !conflicts_check_times_kept(target, error)) ||
        !intake_open(&worker->intake, settings, target, progress.position.scn, error) ||
        !committer_hold_queued(&worker->committer, error))
        return false;
    worker->committer.handed = (Point){progress.position, progress.commit_time};
    worker->lookahead = (Lookahead){.committer = &worker->committer, .until = worker->until};
    worker->writer.wrote_records = true;
    return (settings->parallelism == 1 || lanes_open(settings, worker->holds, &worker->committer.lanes, error)) &&
           checkpoints_force(&worker->checkpoints, error);
}

static void close_worker(Worker *worker)
{
    lanes_close(worker->committer.lanes);
    writer_close(&worker->writer);
    batch_free(&worker->batch);
    intake_close(&worker->intake);
    holds_free(worker->holds);
    free(worker);
}

/* Between transactions: hands over the batch, and with it those read since that had nothing for the target. */
static bool submit(Worker *worker, Error *error)
{
    if (!committer_submit(&worker->committer, &worker->batch, error))
        return false;
    const Feed *feed = worker->intake.feed;
    if (feed_position(feed).scn > worker->committer.handed.position.scn)
        worker->committer.handed = (Point){feed_position(feed), feed_position_time(feed)};
    return true;
}

static bool tick(Worker *worker, Error *error)
{
    if (stop_requested())
        worker->course = FINISHED;
    if (worker->course == GOING_ON && clock_ms() - worker->hold_checked_ms >= HOLD_CHECK_MS) {
        worker->hold_checked_ms = clock_ms();
        worker->course = books_are_held(worker->settings) ? LETTING_GO : GOING_ON;
    }
    return committer_collect(&worker->committer, 0, error) && checkpoints_tick(&worker->checkpoints, error);
}

static bool wait_out_delay(Worker *worker, const Transaction *transaction, Error *error)
{
    const Timestamp due = transaction->commit_time + worker->settings->delay_ms * 1000;
    if (due <= clock_now())
        return true;
    if (!submit(worker, error) || !committer_drain(&worker->committer, error))
        return false;
    worker->checkpoints.delayed = true;
    worker->checkpoints.through = transaction->commit_scn;
    for (int64_t left_ms; worker->course == GOING_ON && (left_ms = (due - clock_now()) / 1000) >= 0;) {
        if (drain_requested() || !signals_sleep(left_ms < IDLE_WAIT_MS ? left_ms + 1 : IDLE_WAIT_MS))
            worker->course = FINISHED;
        if (!tick(worker, error))
            return false;
    }
    worker->checkpoints.delayed = worker->course != GOING_ON;
    return true;
}

static bool begin_transaction(Worker *worker, const Transaction *transaction, Error *error)
{
    if (transaction->commit_scn > worker->until) {
        worker->course = FINISHED;
        return true;
    }
    if (worker->settings->delay_ms > 0 && !wait_out_delay(worker, transaction, error))
        return false;
    /* A target transaction has one tag, and one commit time for `latest`. */
    const bool joins = worker->batch.count == 0 || worker->intake.passing_over ||
                       (!worker->settings->uses_latest && text_equal(worker->batch.origin, worker->intake.origin));
    return joins || submit(worker, error);
}

static bool take_entry(Worker *worker, const Entry *entry, Error *error)
{
    Batch *batch = &worker->batch;
    if (entry->kind == ENTRY_BEGIN)
        return begin_transaction(worker, entry->transaction, error);
    const bool is_full = entry->kind == ENTRY_COMMIT ? batch->size >= apply_batch_share(worker->settings)
                                                     : batch->open_size >= worker->settings->batch_size;
    if (is_full && lookahead_is_due(&worker->lookahead)) {
        batch_free(batch);
        return lookahead_run(&worker->lookahead, error) && tick(worker, error);
    }
    if (entry->kind == ENTRY_COMMIT) {
        batch_end_transaction(batch);
        if (is_full || batch->tables.count >= BATCH_MAX_TABLES || batch->count == 0)
            return submit(worker, error) && tick(worker, error);
        return ++worker->commits % COMMITS_PER_TICK != 0 || tick(worker, error);
    }
    if (is_full || entry_restructures(entry))
        return committer_stream(&worker->committer, batch, entry, error) && tick(worker, error);
    batch_add(batch, entry, worker->intake.origin);
    return true;
}

/* A target that went away while there was nothing to do may come back with less than it had. */
static bool check_connection(Worker *worker, Error *error)
{
    PGconn *target = worker->writer.session.connection;
    return PQconsumeInput(target) || pg_error(target, NULL, error);
}

static int64_t rest_ms(const Worker *worker)
{
    if (committer_is_busy(&worker->committer))
        return LANE_POLL_MS;
    return checkpoints_pending(&worker->checkpoints) ? SETTLING_WAIT_MS : IDLE_WAIT_MS;
}

/* `draining` was read before the queue's end was, so nothing can have slipped in between. */
static bool rest_at_end(Worker *worker, bool draining, Error *error)
{
    Feed *feed = worker->intake.feed;
    if (!submit(worker, error) || (draining && !committer_drain(&worker->committer, error)))
        return false;
    if (!committer_is_busy(&worker->committer))
        worker->checkpoints.through = feed_through(feed);
    if (draining || worker->checkpoints.through > worker->until)
        worker->course = FINISHED;
    if (!tick(worker, error))
        return false;
    if (worker->course != GOING_ON || drain_requested())
        return true;
    const int64_t began = clock_ms();
    feed_wait(feed, rest_ms(worker));
    if (clock_ms() - began < SETTLING_WAIT_MS)
        return true;
    checkpoints_report_if_changed(&worker->checkpoints);
    return check_connection(worker, error);
}

/* What came before a change that the rules or the queue refuse is still due to the target. Returns false. */
static bool fail_after_earlier(Worker *worker, Error *error)
{
    Error earlier;
    batch_drop_open(&worker->batch);
    if (!committer_submit(&worker->committer, &worker->batch, &earlier) ||
        !committer_drain(&worker->committer, &earlier))
        *error = earlier;
    return false;
}

static bool follow_queue(Worker *worker, Error *error)
{
    while (worker->course == GOING_ON) {
        const bool draining = drain_requested();
        const Entry *entry;
        if (!intake_next(&worker->intake, &entry, error))
            return fail_after_earlier(worker, error);
        if (entry ? !take_entry(worker, entry, error) : !rest_at_end(worker, draining, error))
            return false;
    }
    return submit(worker, error) && committer_drain(&worker->committer, error);
}

/* A failure leaves its cause in error, and what was done before it is still made durable and reported. */
static bool follow_and_save(Worker *worker, Error *error)
{
    if (follow_queue(worker, error))
        return checkpoints_force(&worker->checkpoints, error);
    Error later;
    if (writer_roll_back(&worker->writer, &later) && !checkpoints_force(&worker->checkpoints, &later))
        log_error(&later);
    return false;
}

static bool run_until_held(ApplySettings *settings, Course *course, Error *error)
{
    Worker *worker = memory_zeroed(1, sizeof *worker);
    const bool ran = open_worker(worker, settings, error) && follow_and_save(worker, error);
    *course = worker->course;
    close_worker(worker);
    return ran;
}

bool apply_run(ApplySettings *settings, Error *error)
{
    for (Course course = LETTING_GO; course == LETTING_GO;) {
        while (books_are_held(settings)) {
            if (!signals_sleep(HOLD_CHECK_MS))
                return true;
        }
        if (!run_until_held(settings, &course, error))
            return stop_requested() && error->kind == ERROR_TRANSIENT;
    }
    return true;
}
