#include "apply/postgres/run/lookahead.h"

#include "apply/postgres/books/books.h"
#include "apply/postgres/run/span.h"
#include "apply/postgres/run/stream.h"
#include "common/base/signals.h"
#include "common/base/text.h"

#include <stdlib.h>

enum {
    CAPTURE_PATIENCE_MS = 2000, /* the target idles while a look follows a capture that has a backlog too */
    CAPTURE_WAIT_MS = 20,
    /* After a look in vain, so that looking takes a twentieth of the time at most. */
    REST_PER_LOOK = 20,
    MIN_REST_MS = 1000,
    /* A backlog may be short, so its first look gives up soon. */
    FIRST_ALLOWED_UPDATES = 20000,
    MAX_ALLOWED_UPDATES = 1 << 30,
    BETWEEN_BACKLOGS_MS = 60000,
    /* A part is gathered in less time than the target needs for what is still on its way there. */
    PART_SIZE_PER_TABLE = 512 * 1024,
    NUDGE_INTERVAL_MS = 20,
    HOLD_CHECK_MS = 200,
};

typedef struct {
    Committer *committer;
    Span span;
    Map tables;   /* by oid, to the serial of its definition */
    char *origin; /* NULL before the first change */
    uint32_t timeline;
    Point end;
    uint64_t transactions;
    uint64_t changes;

    uint64_t open_changes;
    size_t batch_size;
    Batch part;
    int64_t nudged_ms;
    int64_t hold_checked_ms;
} Attempt;

bool lookahead_is_due(const Lookahead *lookahead)
{
    const Committer *committer = lookahead->committer;
    const ApplySettings *settings = committer->settings;
    return settings->lookahead > 0 && !settings->history && !settings->uses_latest &&
           committer->handed.position.scn >= lookahead->rests_through && clock_ms() >= lookahead->rests_until_ms;
}

/* False if no span can hold it: the target's own code may read any table, and must see all that came before. */
static bool classify(Attempt *attempt, const Entry *entry, bool *by_key)
{
    *by_key = false;
    if (!entry_is_row(entry->kind) || entry_restructures(entry))
        return entry->kind == ENTRY_SEQUENCE;
    if (attempt->committer->intake->is_echo)
        return false;
    Error ignored; /* a batch will meet it again */
    const TargetTable *target = catalog_find(&attempt->committer->writer->catalog, entry->table, &ignored);
    if (!target || target->reacts || target_actions(target, entry->kind).handler)
        return false;
    *by_key = target->unique_key && target->exact_key;
    return true;
}

static bool keeps_its_definition(Attempt *attempt, const Table *table)
{
    const uintptr_t known = (uintptr_t)map_get(&attempt->tables, table->oid);
    if (known == 0 && attempt->tables.count < BATCH_MAX_TABLES) {
        map_put(&attempt->tables, table->oid, map_value_of(table->serial));
        return true;
    }
    return known == table->serial;
}

static bool note_change(Attempt *attempt, const Entry *entry)
{
    const Committer *committer = attempt->committer;
    if (attempt->open_changes++ == 0) {
        if (!attempt->origin)
            attempt->origin = string_copy(committer->intake->origin);
        if (!text_equal(attempt->origin, committer->intake->origin))
            return false;
    }
    bool by_key;
    if (!classify(attempt, entry, &by_key) || (entry->table && !keeps_its_definition(attempt, entry->table)))
        return false;
    attempt->batch_size += batch_size_of(entry);
    return span_add(&attempt->span, entry, by_key) && span_memory(&attempt->span) <= committer->settings->lookahead;
}

static bool note_begin(Attempt *attempt, const Transaction *transaction, Scn until)
{
    const int64_t delay_ms = attempt->committer->settings->delay_ms;
    if (attempt->timeline == 0)
        attempt->timeline = transaction->timeline;
    return transaction->commit_scn <= until && transaction->timeline == attempt->timeline &&
           (delay_ms == 0 || transaction->commit_time + delay_ms * 1000 <= clock_now()) && !stop_requested();
}

static void note_commit(Attempt *attempt, const Transaction *transaction)
{
    span_end_transaction(&attempt->span);
    attempt->end = point_of(transaction);
    attempt->transactions += attempt->open_changes > 0;
    attempt->changes += attempt->open_changes;
    attempt->open_changes = 0;
    if (attempt->batch_size >= apply_batch_share(attempt->committer->settings)) {
        span_end_batch(&attempt->span);
        attempt->batch_size = 0;
    }
}

/* The span ends before whatever it cannot hold. That includes an error, which reading for a batch will meet again. */
static void look(const Lookahead *lookahead, Attempt *attempt)
{
    const size_t connections = attempt->committer->settings->parallelism;
    Intake *intake = attempt->committer->intake;
    const int64_t patient_until = clock_ms() + CAPTURE_PATIENCE_MS;
    Error ignored;
    const Entry *entry;
    for (bool goes_on = true; goes_on && intake_next(intake, &entry, &ignored);) {
        if (!entry) {
            goes_on = feed_is_growing(intake->feed) && clock_ms() < patient_until && !stop_requested();
            if (goes_on)
                feed_wait(intake->feed, CAPTURE_WAIT_MS);
        } else if (entry->kind == ENTRY_BEGIN) {
            goes_on = note_begin(attempt, entry->transaction, lookahead->until);
        } else if (entry->kind == ENTRY_COMMIT) {
            note_commit(attempt, entry->transaction);
            goes_on = span_is_hopeful(&attempt->span, connections, lookahead->allowed_updates);
        } else {
            goes_on = note_change(attempt, entry);
        }
    }
    span_close(&attempt->span);
}

static bool refuse_other_contents(Error *error)
{
    return error_set(error, ERROR_TRANSIENT, NULL, "the queue or the target's tables changed meanwhile");
}

static bool may_go_on(Attempt *attempt, Error *error)
{
    const Committer *committer = attempt->committer;
    const int64_t now = clock_ms();
    const bool checks_hold = now - attempt->hold_checked_ms >= HOLD_CHECK_MS;
    attempt->hold_checked_ms = checks_hold ? now : attempt->hold_checked_ms;
    if (stop_requested() || (checks_hold && books_are_held(committer->settings)))
        return error_set(error, ERROR_TRANSIENT, NULL, "apply was asked to stop");
    if (!committer->lanes || now - attempt->nudged_ms < NUDGE_INTERVAL_MS)
        return true;
    attempt->nudged_ms = now;
    return lanes_wake_log_writer(committer->lanes, error);
}

static bool send_part(Attempt *attempt, Error *error)
{
    Writer *writer = attempt->committer->writer;
    Batch *part = &attempt->part;
    for (const Change *change = part->changes; change < part->changes + part->count; change++) {
        if (!writer_merge(writer, change, error))
            return false;
    }
    if (!writer_send(writer, error))
        return false;
    batch_empty(part);
    return may_go_on(attempt, error);
}

/* For a delete, the insert and the delete that follows it merge into a proof that the key is free. */
static void add_first_change(Batch *part, const Entry *entry)
{
    Entry insert = *entry;
    insert.kind = ENTRY_INSERT;
    insert.old_kind = OLD_NONE;
    insert.old_row = NULL;
    insert.new_row = entry->kind == ENTRY_DELETE ? entry->old_row : entry->new_row;
    batch_add(part, &insert, "");
    if (entry->kind == ENTRY_DELETE)
        batch_add(part, entry, "");
}

static bool write_change(Attempt *attempt, const Entry *entry, Error *error)
{
    Batch *part = &attempt->part;
    bool by_key;
    const Fate fate = classify(attempt, entry, &by_key) ? span_follow(&attempt->span, entry, by_key) : FATE_UNFORESEEN;
    if (fate == FATE_UNFORESEEN)
        return refuse_other_contents(error);
    if (fate == FATE_FIRST)
        add_first_change(part, entry);
    else if (fate == FATE_WRITTEN)
        batch_add(part, entry, "");
    const bool is_full =
        part->size > part->tables.count * PART_SIZE_PER_TABLE || part->size >= attempt->committer->settings->batch_size;
    return !is_full || send_part(attempt, error);
}

static bool is_last(const Attempt *attempt, const Entry *entry)
{
    return entry->kind == ENTRY_COMMIT && entry->transaction->commit_scn == attempt->end.position.scn;
}

/* The intake may use the connection at the first BEGIN, so the target's transaction opens after that. */
static bool write_span(Attempt *attempt, Error *error)
{
    Committer *committer = attempt->committer;
    const Entry *entry = NULL;
    for (bool has_begun = false; !entry || !is_last(attempt, entry); has_begun = true) {
        if (!intake_next(committer->intake, &entry, error))
            return false;
        if (!entry || entry->transaction->commit_scn > attempt->end.position.scn ||
            entry->transaction->timeline != attempt->timeline)
            return refuse_other_contents(error);
        if (!has_begun && !(progress_begin(&committer->writer->session, committer->settings->id.text, &attempt->end,
                                           attempt->origin, error) &&
                            writer_note_time(committer->writer, attempt->end.commit_time, error)))
            return false;
        if (entry->kind != ENTRY_BEGIN && entry->kind != ENTRY_COMMIT && !write_change(attempt, entry, error))
            return false;
    }
    return (span_is_followed(&attempt->span) || refuse_other_contents(error)) && send_part(attempt, error) &&
           writer_commit(committer->writer, error);
}

static bool write_or_give_up(Lookahead *lookahead, Attempt *attempt, Error *error)
{
    Committer *committer = attempt->committer;
    Error cause;
    if (write_span(attempt, &cause)) {
        committer->handed = attempt->end;
        committer->transactions += attempt->transactions;
        committer->changes += attempt->changes;
        return true;
    }
    lookahead->rests_through = attempt->end.position.scn;
    if (!writer_roll_back(committer->writer, error))
        return false;
    intake_return(committer->intake, &committer->handed);
    return true;
}

static void rest(Lookahead *lookahead, int64_t looked_ms)
{
    const int64_t rest_ms = looked_ms * REST_PER_LOOK;
    lookahead->rests_until_ms = clock_ms() + (rest_ms > MIN_REST_MS ? rest_ms : MIN_REST_MS);
    lookahead->rests_through = lookahead->committer->handed.position.scn + 1;
    if (lookahead->allowed_updates < MAX_ALLOWED_UPDATES)
        lookahead->allowed_updates *= 2;
}

bool lookahead_run(Lookahead *lookahead, Error *error)
{
    Committer *committer = lookahead->committer;
    if (!committer_drain(committer, error))
        return false;
    memory_trim();
    const int64_t began_ms = clock_ms();
    if (lookahead->allowed_updates == 0 || began_ms - lookahead->rests_until_ms > BETWEEN_BACKLOGS_MS)
        lookahead->allowed_updates = FIRST_ALLOWED_UPDATES;
    Attempt attempt = {.committer = committer, .hold_checked_ms = began_ms};
    intake_return(committer->intake, &committer->handed);
    look(lookahead, &attempt);
    intake_return(committer->intake, &committer->handed);
    const bool pays = span_pays(&attempt.span, committer->settings->parallelism);
    const bool done = !pays || write_or_give_up(lookahead, &attempt, error);
    if (pays)
        lookahead->rests_until_ms = clock_ms();
    else
        rest(lookahead, clock_ms() - began_ms);
    span_free(&attempt.span);
    batch_free(&attempt.part);
    map_free(&attempt.tables, NULL);
    free(attempt.origin);
    memory_trim();
    return done;
}
