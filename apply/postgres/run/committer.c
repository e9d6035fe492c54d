#include "apply/postgres/run/committer.h"

#include "apply/postgres/errors/queue.h"
#include "apply/postgres/run/stream.h"
#include "common/base/log.h"
#include "common/base/signals.h"

#include <inttypes.h>

enum {
    DEADLOCK_ATTEMPTS = 5,
    DEADLOCK_PAUSE_MS = 20,
    LANE_WAIT_MS = 500,
    LANE_MIN_SIZE = 64 * 1024,
    TABLES_TRUSTED_MS = 1000,
};

static bool begin(Committer *committer, const Transaction *last, const char *origin, Error *error)
{
    const Point end = point_of(last);
    return progress_begin(&committer->writer->session, committer->settings->id.text, &end, origin, error) &&
           writer_note_time(committer->writer, end.commit_time, error);
}

/* Leaves the cause in error, unless the connection is lost. */
static bool roll_back(Committer *committer, Error *error)
{
    Error lost;
    if (writer_roll_back(committer->writer, &lost))
        return true;
    if (error->kind != ERROR_TRANSIENT)
        *error = lost;
    return false;
}

bool committer_hold_queued(Committer *committer, Error *error)
{
    return holds_extend(committer->writer->holds, committer->writer->session.connection, committer->settings->id.text,
                        committer->intake->loaded.snapshots, SCN_MAX, error);
}

/* Records a transaction whose failure is in error. True if apply goes on without it. */
static bool set_aside(Committer *committer, const Transaction *transaction, NextChange *next, void *context,
                      Error *error)
{
    const ApplySettings *settings = committer->settings;
    Error cause = *error;
    committer->writer->wrote_records = true;
    if (!error_queue_add(&committer->writer->session, settings, transaction, next, context, &cause, error))
        return error_prefix(error, "could not record a failed transaction (%s)", cause.message);
    error_prefix(&cause, "transaction %" PRIu64 " at %s", transaction->xid, scn_text(transaction->commit_scn).text);
    if (settings->queue_errors) {
        log_warning("%s; it is now in the error queue", cause.message);
        return committer_hold_queued(committer, error);
    }
    *error = cause;
    return error_hint(error, "%s%s\"placer errors list %s\" shows it; \"placer errors delete\" passes over it.",
                      cause.hint, cause.hint[0] ? " " : "", settings->name);
}

typedef struct {
    const Change *next;
    const Change *end;
    Entry entry;
} Changes;

static bool next_in_memory(void *context, const Entry **entry, Error *error)
{
    (void)error;
    Changes *changes = context;
    *entry = changes->next < changes->end ? &changes->entry : NULL;
    if (*entry)
        changes->entry = change_entry(changes->next++);
    return true;
}

static bool commit_singly(Committer *committer, Changes changes, const char *origin, Error *error)
{
    const Transaction *transaction = changes.next->transaction;
    for (int attempt = 1;; attempt++) {
        if (begin(committer, transaction, origin, error) &&
            writer_write_part(committer->writer, changes.next, (size_t)(changes.end - changes.next), error) &&
            writer_commit(committer->writer, error))
            return true;
        if (!roll_back(committer, error))
            return false;
        if (error->kind != ERROR_TRANSIENT)
            return set_aside(committer, transaction, next_in_memory, &changes, error);
        if (attempt == DEADLOCK_ATTEMPTS || !signals_sleep((int64_t)attempt * DEADLOCK_PAUSE_MS))
            return false;
    }
}

static bool merge_and_commit(Committer *committer, const Batch *batch, size_t first, size_t end, Error *error)
{
    bool merged = begin(committer, batch->changes[end - 1].transaction, batch->origin, error);
    for (size_t at = first; merged && at < end; at++)
        merged = writer_merge(committer->writer, &batch->changes[at], error);
    return merged && writer_commit(committer->writer, error);
}

/* Someone may have altered a table on the target since it was looked up, and a history table that was just
 * made has gone with the rollback. */
static bool refresh_tables(Committer *committer, Error *error)
{
    if (!committer->settings->history && clock_ms() - committer->forgot_tables_ms < TABLES_TRUSTED_MS)
        return true;
    committer->forgot_tables_ms = clock_ms();
    return writer_forget_tables(committer->writer, error);
}

/* The index past the first `count` transactions from `first`. */
static size_t skip_transactions(const Batch *batch, size_t first, size_t count)
{
    while (count-- > 0 && first < batch->count)
        first = batch_transaction_end(batch, first);
    return first;
}

/* After a failure it goes on one by one, and takes twice as many at a time for as long as that works. So a rare
 * conflict does not slow a whole batch down, and frequent ones do not waste many tries. */
static bool commit_batch(void *context, const Batch *batch, Error *error)
{
    Committer *committer = context;
    for (size_t first = 0, stride = 1; first < batch->count;) {
        if (stop_requested())
            return error_set(error, ERROR_TRANSIENT, NULL, "stopped in the middle of a batch");
        size_t end = first == 0 ? batch->count : skip_transactions(batch, first, stride);
        if (merge_and_commit(committer, batch, first, end, error)) {
            stride *= 2;
        } else {
            end = batch_transaction_end(batch, first);
            const Changes changes = {.next = batch->changes + first, .end = batch->changes + end};
            if (!roll_back(committer, error) || !refresh_tables(committer, error) ||
                !commit_singly(committer, changes, batch->origin, error))
                return false;
            stride = 1;
        }
        first = end;
        committer->committed = point_of(batch->changes[end - 1].transaction);
    }
    return true;
}

bool committer_is_busy(const Committer *committer)
{
    return committer->lanes && lanes_are_busy(committer->lanes);
}

Point committer_done(const Committer *committer)
{
    const Point done = committer_is_busy(committer) ? *lanes_done_through(committer->lanes) : committer->handed;
    return committer->committed.position.scn > done.position.scn ? committer->committed : done;
}

bool committer_collect(Committer *committer, int64_t wait_ms, Error *error)
{
    return !committer_is_busy(committer) || lanes_collect(committer->lanes, wait_ms, commit_batch, committer, error);
}

bool committer_drain(Committer *committer, Error *error)
{
    bool collected = true;
    while (collected && committer_is_busy(committer))
        collected = committer_collect(committer, LANE_WAIT_MS, error);
    return collected;
}

static bool wait_for_room(Committer *committer, const Batch *batch, Error *error)
{
    bool collected = committer_collect(committer, 0, error);
    while (collected && committer->lanes && !lanes_have_room(committer->lanes, batch))
        collected = committer_collect(committer, LANE_WAIT_MS, error);
    return collected;
}

/* While apply keeps up, batches are small, and a hand-over would only delay a commit that nothing may pass anyway. */
static bool suits_lane(const Committer *committer, const Batch *batch)
{
    const ApplySettings *settings = committer->settings;
    return committer->lanes && (!settings->keep_order || committer_is_busy(committer) || batch->size >= LANE_MIN_SIZE ||
                                batch->size >= apply_batch_share(settings));
}

bool committer_submit(Committer *committer, Batch *batch, Error *error)
{
    if (batch->count == 0) {
        batch_empty(batch);
        return true;
    }
    const Point end = point_of(batch_last(batch));
    const size_t transactions = batch->transaction_count;
    const size_t changes = batch->count;
    if (!wait_for_room(committer, batch, error))
        return false;
    if (!suits_lane(committer, batch) ||
        !lanes_start(committer->lanes, batch, &committer->handed, &committer->writer->catalog)) {
        if (!committer_drain(committer, error) || !commit_batch(committer, batch, error))
            return false;
        batch_empty(batch);
    }
    committer->handed = end;
    committer->transactions += transactions;
    committer->changes += changes;
    return true;
}

static bool next_from_intake(void *intake, const Entry **entry, Error *error)
{
    do {
        if (!intake_next(intake, entry, error))
            return false;
        if (!*entry)
            return error_set(error, ERROR_TRANSIENT, NULL, "the queue ended in the middle of a transaction");
    } while ((*entry)->kind == ENTRY_BEGIN);
    if ((*entry)->kind == ENTRY_COMMIT)
        *entry = NULL;
    return true;
}

/* *refused says that the target is at fault, not the queue or the rules. */
static bool stream_rest(Committer *committer, Stream *stream, const Entry *entry, bool *refused, Error *error)
{
    while (entry) {
        *refused = !stream_add(stream, entry, error);
        if (*refused || !next_from_intake(committer->intake, &entry, error))
            return false;
    }
    *refused = !stream_flush(stream, error) || !writer_commit(committer->writer, error);
    return !*refused;
}

/* Its DDL is undone with it, and it is read a second time to be stored. */
static bool set_streamed_aside(Committer *committer, const Transaction *transaction, Error *error)
{
    Intake *intake = committer->intake;
    Error trouble;
    if (!writer_forget_tables(committer->writer, &trouble)) {
        *error = trouble;
        return false;
    }
    intake_seek(intake, transaction->commit_scn - 1);
    const bool goes_on = set_aside(committer, transaction, next_from_intake, intake, error);
    intake_seek(intake, transaction->commit_scn);
    return goes_on;
}

static bool commit_stream(Committer *committer, Stream *stream, const Transaction *transaction, const Entry *entry,
                          Error *error)
{
    bool refused = false;
    if (begin(committer, transaction, committer->intake->origin, error) &&
        stream_rest(committer, stream, entry, &refused, error))
        return true;
    return roll_back(committer, error) && stream_undo(stream, error) && refused && error->kind != ERROR_TRANSIENT &&
           !committer->writer->sharing.has_stopped && set_streamed_aside(committer, transaction, error);
}

bool committer_stream(Committer *committer, Batch *batch, const Entry *entry, Error *error)
{
    Arena arena = {0};
    const Transaction *transaction = transaction_copy(entry->transaction, &arena);
    Stream stream = {.writer = committer->writer, .loaded = &committer->intake->loaded};
    batch_move_open(batch, &stream.part);
    bool done = committer_submit(committer, batch, error) && committer_drain(committer, error);
    if (done && !entry_restructures(entry))
        batch_free(batch); /* the stream is about to need as much memory */
    done = done && commit_stream(committer, &stream, transaction, entry, error);
    if (done) {
        committer->handed = point_of(transaction);
        committer->transactions++;
        committer->changes += stream.count;
    }
    if (committer->lanes)
        lanes_forget_tables(committer->lanes);
    batch_free(&stream.part);
    arena_free(&arena);
    return done;
}
