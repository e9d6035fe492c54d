#include "apply/compare/lag.h"

#include "apply/compare/pair.h"
#include "apply/feed/feed.h"
#include "apply/postgres/books/snapshots.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/home/home.h"
#include "common/pg/rows.h"
#include "common/queue/head.h"
#include "common/queue/search.h"

#include <stdlib.h>

enum {
    POLL_MS = 50,
    /* A live shipper delivers the snapshot's place sooner than this. */
    SWITCH_AFTER_MS = 1500,
    /* Under `placer run`, a worker that is away for less than this is starting. */
    START_GRACE_MS = 3000,
};

bool lag_read_progress(const ApplySettings *settings, PGconn *target, Progress *progress, Error *error)
{
    if (!inventory_check_source(settings, error) || !books_progress(target, settings->id.text, progress, error))
        return false;
    if (progress->exists)
        return true;
    error_set(error, ERROR_FAILED, NULL, "the target has no record of apply \"%s\"", settings->name);
    return error_hint(error, "Run \"placer instantiate %s\" first.", settings->name);
}

/* A commit can be applied while the source still hides it, waiting for a synchronous standby. What the apply has
 * released lies a little further back, and so takes those in. */
bool lag_find_start(const ApplySettings *settings, const Progress *progress, Scn *start, Error *error)
{
    Consumer consumer;
    Scn oldest = 0;
    const bool found = consumer_load(settings->home, settings->name, &consumer, error) &&
                       queue_find_start(settings->home, &oldest, error);
    *start = scn_min(consumer.released.scn, progress->position.scn);
    *start = *start > oldest ? *start : oldest;
    consumer_free(&consumer);
    return found;
}

typedef struct {
    const ApplySettings *settings;
    PGconn *target;
    const SourceSnapshot *snapshot;
    bool captured; /* the queue has all of the snapshot, and `goal` is set */
    Scn goal;
    Scn applied;
    bool stopped; /* by an operator */
    bool switched;
    int64_t last_seen_ms;
} Wait;

static bool look_at_queue(Wait *wait, Error *error)
{
    QueueHead head;
    Transaction last;
    if (!queue_head_load(wait->settings->home, &head, error))
        return false;
    if (head.end.through < wait->snapshot->bound)
        return true;
    if (!queue_find_last(wait->settings->home, 0, wait->snapshot->bound - 1, &last, error))
        return false;
    wait->captured = true;
    wait->goal = last.commit_scn;
    return true;
}

/* The target's position stands still over transactions that the rules leave out, but the released one does not. */
static bool look_at_apply(Wait *wait, Error *error)
{
    Consumer consumer;
    Progress progress = {0};
    const bool seen = consumer_load(wait->settings->home, wait->settings->name, &consumer, error) &&
                      books_progress(wait->target, wait->settings->id.text, &progress, error);
    wait->applied = scn_max(consumer.released.scn, progress.position.scn);
    wait->stopped = consumer.paused || consumer.ended || consumer.lost ||
                    (consumer.until != 0 && consumer.until < wait->snapshot->bound);
    consumer_free(&consumer);
    return seen;
}

static bool is_running(Wait *wait)
{
    const char *home = wait->settings->home;
    if (home_is_locked(home, path_format("apply.%s", wait->settings->name).text))
        wait->last_seen_ms = clock_ms();
    else if (!home_is_locked(home, "run"))
        return false;
    return !wait->stopped && clock_ms() - wait->last_seen_ms < START_GRACE_MS;
}

/* Without live shipping, the snapshot's place arrives only once its segment is closed. */
static bool close_segment(Wait *wait, Error *error)
{
    PGconn *source = wait->snapshot->connection;
    char *allowed = NULL;
    wait->switched = true;
    if (!pg_query_value(source, "select 1 where has_function_privilege('pg_switch_wal()', 'execute')", PG_NO_PARAMETERS,
                        &allowed, error))
        return false;
    log_info("waiting for the log up to %s%s", scn_text(wait->snapshot->bound).text,
             allowed ? "" : "; \"placer-ship switch\" sends it at once");
    const bool closed = !allowed || pg_run(source, "select pg_switch_wal()", PG_NO_PARAMETERS, error);
    free(allowed);
    return closed;
}

static bool give_up(const Wait *wait, int64_t wait_ms, Error *error)
{
    return error_set(error, ERROR_TRANSIENT, "See what holds it up in \"placer status\", or give a longer --wait.",
                     "%s did not reach the source's snapshot at %s within %s", wait->captured ? "apply" : "capture",
                     scn_text(wait->snapshot->bound).text, duration_text(wait_ms).text);
}

bool lag_wait(const ApplySettings *settings, PGconn *target, const SourceSnapshot *snapshot, int64_t wait_ms,
              bool *reached, Error *error)
{
    const int64_t start = clock_ms();
    Wait wait = {.settings = settings, .target = target, .snapshot = snapshot, .last_seen_ms = start};
    for (;;) {
        if ((!wait.captured && !look_at_queue(&wait, error)) || !look_at_apply(&wait, error))
            return false;
        *reached = wait.captured && wait.applied >= wait.goal;
        if (*reached || !is_running(&wait))
            break;
        if (clock_ms() - start >= wait_ms)
            return give_up(&wait, wait_ms, error);
        if (!wait.captured && !wait.switched && clock_ms() - start > SWITCH_AFTER_MS && !close_segment(&wait, error))
            return false;
        log_progress("waiting for apply, at %s, to reach %s", scn_text(wait.applied).text,
                     scn_text(snapshot->bound).text);
        signals_sleep(POLL_MS);
    }
    log_progress_end();
    return true;
}

bool lag_last_applied(const ApplySettings *settings, PGconn *target, Scn *last, Error *error)
{
    PGresult *result = pg_query(target, "select max(scn) from placer.progress where apply = $1",
                                PG_PARAMETERS(settings->id.text), error);
    *last = result ? pg_scn(result, 0, 0) : 0;
    PQclear(result);
    return result != NULL;
}

static uint64_t hash_value(uint64_t hash, const Value *value)
{
    return value_has_data(value) ? hash_bytes(value->data, value->size, hash) : hash_bytes("", 0, ~hash);
}

uint64_t lag_key_hash(uint32_t table_oid, const Value *key, size_t size)
{
    uint64_t hash = table_oid;
    for (size_t i = 0; i < size; i++)
        hash = hash_value(hash, &key[i]);
    return hash;
}

static void add_key(Map *keys, const TablePlan *plan, const Entry *entry, const Value *row)
{
    uint64_t hash = plan->source->oid;
    for (size_t i = 0; i < plan->target->column_count; i++) {
        const int at = pair_is_key(plan, i) ? table_column_index(entry->table, plan->target->columns[i].name) : -1;
        if (at >= 0)
            hash =
                hash_value(hash, row[at].state == VALUE_UNCHANGED && entry->old_row ? &entry->old_row[at] : &row[at]);
    }
    map_put(keys, hash, keys);
}

static bool read_feed(Feed *feed, const Snapshots *snapshot, const Map *plans, Scn last, Map *keys, Error *error)
{
    for (;;) {
        const Entry *entry;
        if (!feed_next(feed, &entry, error))
            return false;
        if (!entry || entry->transaction->commit_scn > last)
            return true;
        const TablePlan *plan = entry_is_row(entry->kind) ? map_get(plans, entry->table->oid) : NULL;
        if (!plan || snapshots_cover(snapshot, entry->transaction, 0))
            continue;
        if (entry->old_row)
            add_key(keys, plan, entry, entry->old_row);
        if (entry->new_row)
            add_key(keys, plan, entry, entry->new_row);
    }
}

bool lag_read_overtaken(const ApplySettings *settings, const Inventory *inventory, Scn start, Scn last, Map *keys,
                        Error *error)
{
    Feed *feed = NULL;
    if (last <= start)
        return true;
    if (!feed_open(settings->home, settings->rules, start, &feed, error))
        return false;
    Map plans = {0};
    for (size_t i = 0; i < inventory->count; i++)
        map_put(&plans, inventory->plans[i]->source->oid, inventory->plans[i]);
    Snapshots *snapshot = snapshots_new();
    snapshots_add(snapshot, 0, inventory->snapshot.xids, inventory->snapshot.bound);
    const bool read = read_feed(feed, snapshot, &plans, last, keys, error);
    snapshots_free(snapshot);
    map_free(&plans, NULL);
    feed_close(feed);
    return read;
}
