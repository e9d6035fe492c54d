#include "miner/past/range.h"

#include "common/base/log.h"
#include "common/base/signals.h"

#include <inttypes.h>

enum {
    STEP_BUDGET = 4 * 1024 * 1024
};

static bool is_the_xid(uint64_t wanted, uint64_t xid)
{
    return wanted == (wanted > UINT32_MAX ? xid : (uint32_t)xid);
}

/* Commit times do not always rise with SCNs. As in a point-in-time recovery, the first one past a bound decides. */
static bool wants_transaction(void *context, const Transaction *transaction)
{
    Range *range = context;
    const PastQuery *query = range->query;
    range->has_begun |= transaction->commit_scn >= query->from.scn && transaction->commit_time >= query->from.time;
    range->is_over |= range->found_xid || (query->to.time && transaction->commit_time > query->to.time);
    if (!range->has_begun || range->is_over || (query->xid && !is_the_xid(query->xid, transaction->xid)))
        return false;
    range->found_xid = query->xid != 0;
    return rule_set_includes_database(query->rules, transaction->database);
}

static bool wants_table(void *context, const Transaction *transaction, const Table *table, EntryKind kind)
{
    (void)kind;
    const Range *range = context;
    return rule_set_includes_table(range->query->rules, transaction->database, table);
}

static bool keep_going(void *context)
{
    const Range *range = context;
    return !range->is_over && !stop_requested();
}

void range_make_miner(Range *range, MinerOptions options)
{
    options.encoder = range->query->encoder;
    options.memory_limit = range->query->memory_limit;
    options.wants_transaction = wants_transaction;
    options.wants_table = wants_table;
    options.keep_going = keep_going;
    options.context = range;
    range->miner = miner_new(&options);
}

bool range_check_start(const Range *range, Scn oldest, const char *remedy, Error *error)
{
    const Scn from = range->query->from.scn;
    const Scn to = range->query->to.scn;
    if ((from == 0 || from >= oldest) && (to == 0 || to >= oldest))
        return true;
    error_set(error, ERROR_FAILED, NULL, "cannot mine %s, which is before the first SCN, %s",
              scn_text(from ? from : to).text, scn_text(oldest).text);
    return error_hint(error, "%s, or give a range from %s on.", remedy, scn_text(oldest).text);
}

static bool is_loading(const Miner *miner)
{
    MinerDatabase database;
    for (size_t at = 0; miner_database_at(miner, at, &database); at++) {
        if (database.start_scn != 0)
            return false;
    }
    return true;
}

static bool run_step(Range *range, Scn limit, MinerStop *stop, Error *error)
{
    /* One record at a time until a database is ready, to learn when that was. */
    const bool loading = is_loading(range->miner);
    if (loading || range->start_time == 0)
        range->start_time = miner_progress(range->miner).last_time;
    const bool mined = miner_run(range->miner, limit, loading ? 0 : STEP_BUDGET, stop, error);
    const MinerProgress progress = miner_progress(range->miner);
    const PastBound to = range->query->to;
    /* Whatever fails past the range does not matter. A checkpoint's time is whole seconds, so never too late. */
    if (mined)
        range->is_over |=
            range->found_xid || (to.time && progress.last_time > to.time) || (to.scn && progress.next > to.scn);
    else if (range->is_over)
        error->kind = 0;
    log_progress("mining %s, %" PRIu64 " changes", scn_text(progress.next).text, progress.changes);
    return mined || range->is_over;
}

bool range_run(Range *range, Scn limit, bool *log_ended, Error *error)
{
    const Scn to = range->query->to.scn;
    MinerStop stop = MINER_BUDGET;
    while (stop == MINER_BUDGET && !range->is_over) {
        if (stop_requested())
            return error_set(error, ERROR_TRANSIENT, NULL, "mining was interrupted");
        if (!run_step(range, to != 0 && to < limit ? to + 1 : limit, &stop, error))
            return false;
    }
    *log_ended = !range->is_over && stop == MINER_END_OF_LOG;
    return true;
}

static void warn_of_skips(const Range *range)
{
    const PastQuery *query = range->query;
    MinerDatabase database;
    for (size_t at = 0; miner_database_at(range->miner, at, &database); at++) {
        if (database.skipped > 0 && query->from.scn <= database.start_scn && !query->from.time && !query->xid &&
            rule_set_includes_database(query->rules, database.name))
            log_warning("transactions of database \"%s\" that were open when its catalogs were copied come without "
                        "their rows: every transaction is whole after %s",
                        database.name, scn_text(database.start_scn).text);
    }
}

bool range_conclude(const Range *range, const char *missing, Error *error)
{
    const PastQuery *query = range->query;
    const MinerProgress progress = miner_progress(range->miner);
    log_progress_end();
    if (is_loading(range->miner) && range->is_over)
        return error_set(error, ERROR_FAILED, "Give a later --to, or use an older backup.",
                         "cannot mine a range that ends before the copy of the catalogs does");
    if (is_loading(range->miner))
        return error_set(error, ERROR_FAILED, "Mining needs every log from the start of the backup or build.",
                         "cannot find log %s, which the copy of the catalogs needs to be consistent", missing);
    if (query->xid && !range->found_xid)
        return error_set(error, ERROR_FAILED, "Find the xid with --format summary. It must be a top-level one.",
                         "cannot find a commit of transaction %" PRIu64 " up to %s", query->xid,
                         scn_text(progress.next).text);
    warn_of_skips(range);
    if (query->from.time && query->from.time < range->start_time)
        log_warning("changes before %s are older than the dictionary, and are left out",
                    timestamp_text(range->start_time).text);
    if ((query->to.scn || query->to.time) && !range->is_over)
        log_warning("the log ends at %s (%s), before --to: the next would be %s", scn_text(progress.next).text,
                    timestamp_text(progress.last_time).text, missing);
    else if (progress.transactions == 0 && !range->is_over)
        log_info("the log ends at %s (%s): the next would be %s", scn_text(progress.next).text,
                 timestamp_text(progress.last_time).text, missing);
    return true;
}
