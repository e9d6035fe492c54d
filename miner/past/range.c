#include "miner/past/range.h"

#include "common/base/calendar.h"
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
    if (transaction->xid != 0 && transaction->commit_time <= range->blind_time && range->blind_scn == 0)
        range->blind_time = transaction->commit_time - 1;
    range->has_begun |= transaction->commit_scn >= query->from.scn && transaction->commit_time >= query->from.time;
    range->is_over |= range->found_xid || (query->to.time && transaction->commit_time > query->to.time);
    if (!range->has_begun || range->is_over || (query->xid && !is_the_xid(query->xid, transaction->xid)))
        return false;
    range->found_xid = query->xid != 0;
    if (!rule_set_includes_database(query->rules, transaction->database))
        return false;
    if (range->first_commit == 0)
        range->first_commit = transaction->commit_scn;
    return true;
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

static bool is_blind(const Range *range)
{
    MinerDatabase database;
    for (size_t at = 0; miner_database_at(range->miner, at, &database); at++) {
        if (database.start_scn == 0 && rule_set_includes_database(range->query->rules, database.name))
            return true;
    }
    return false;
}

/* Until a commit has been read there is only a checkpoint's time, which is cut to a whole second. Commits before the
 * checkpoint may be later than that, but not later than the copy that followed it, or than the next commit. */
static void note_blind_spot(Range *range, const MinerProgress *progress)
{
    const Timestamp next_second = progress->last_time + MICROSECONDS_PER_SECOND;
    range->blind_scn = progress->last_commit;
    if (progress->last_commit != 0)
        range->blind_time = progress->last_time;
    else if (range->copied_at > progress->last_time && range->copied_at < next_second)
        range->blind_time = range->copied_at;
    else
        range->blind_time = next_second;
}

static bool run_step(Range *range, Scn limit, MinerStop *stop, Error *error)
{
    /* One record at a time until the databases are ready, to learn when that was. */
    const bool blind = is_blind(range);
    const MinerProgress before = miner_progress(range->miner);
    if (blind || range->blind_time == 0)
        note_blind_spot(range, &before);
    const bool mined = miner_run(range->miner, limit, blind ? 0 : STEP_BUDGET, stop, error);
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

static bool check_beginning(const Range *range, Error *error)
{
    const PastBound from = range->query->from;
    const Scn first = from.scn || !range->has_rebuild ? from.scn : range->first_commit;
    if (range->found_xid || (from.time ? from.time > range->blind_time : first == 0 || first > range->blind_scn))
        return true;
    error_set(error, ERROR_FAILED, NULL, "the range may lack changes up to %s, which are older than their dictionary",
              timestamp_text(range->blind_time).text);
    return error_hint(
        error,
        "Mine from an older base backup, name the database with --database, or leave those changes out with --from %s.",
        from.time ? timestamp_text(range->blind_time + 1).text : scn_text(range->blind_scn + 1).text);
}

/* Only a later commit or checkpoint shows that a time has been passed. */
static bool check_end(const Range *range, const char *missing, Error *error)
{
    const MinerProgress progress = miner_progress(range->miner);
    if (range->is_over || !(range->query->to.scn || range->query->to.time))
        return true;
    error_set(error, ERROR_FAILED, NULL, "the log ends at %s (%s), before --to: the next would be %s",
              scn_text(progress.next).text, timestamp_text(progress.last_time).text, missing);
    return error_hint(error,
                      "On the source, run \"SELECT txid_current()\" and then \"SELECT pg_switch_wal()\", and try again "
                      "once that log has arrived. To take only what is there, give --to %s.",
                      scn_text(progress.next - 1).text);
}

static bool tolerate(const Range *range, Error *shortfall)
{
    if (range->query->must_be_whole)
        return false;
    log_warning("%s", shortfall->message);
    *shortfall = (Error){0};
    return true;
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
    if ((!check_beginning(range, error) && !tolerate(range, error)) ||
        (!check_end(range, missing, error) && !tolerate(range, error)))
        return false;
    if (progress.transactions == 0 && !range->is_over && !query->to.scn && !query->to.time)
        log_info("the log ends at %s (%s): the next would be %s", scn_text(progress.next).text,
                 timestamp_text(progress.last_time).text, missing);
    return true;
}
