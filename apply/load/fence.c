#include "apply/load/fence.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/primary.h"
#include "common/home/source.h"
#include "common/pg/rows.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    POLL_MS = 50,
    FIRST_NOTICE_MS = 1000,
    NOTICE_INTERVAL_MS = 30000,
    /* An agent's news is a little older than it says. */
    OVERLAP_MS = 1000,
};

static const char LIST_BLOCKERS[] =
    "with fence as (select age($1::xid8::xid) as age)"
    " select format('transaction %s of process %s (user %s, database %s, %s, open since %s); to end it: "
    "SELECT pg_terminate_backend(%s)', backend_xid, pid, usename, datname, coalesce(state, 'state hidden'),"
    "   coalesce(date_trunc('second', xact_start)::text, 'a hidden time'), pid)"
    " from pg_stat_activity, fence where age(backend_xid) > fence.age"
    " union all select format('prepared transaction %s (user %s, database %s, prepared %s); to end it: "
    "COMMIT PREPARED %L or ROLLBACK PREPARED %5$L', transaction, owner, database, date_trunc('second', prepared), gid)"
    " from pg_prepared_xacts, fence where age(transaction) > fence.age";

static const char DESCRIBE_RUN[] =
    "select ('x' || left(pg_walfile_name(lsn), 8))::bit(32)::int8, lsn, (extract(epoch from started) * 1000000)::int8,"
    " (extract(epoch from clock_timestamp() - started) * 1000000)::int8"
    " from pg_current_wal_insert_lsn() lsn, pg_postmaster_start_time() started";

static bool refuse_timeline(uint32_t found, uint32_t followed, Error *error)
{
    return error_set(error, ERROR_CONFIG,
                     "Point `source` at the primary whose logs this home receives, and not at a restored copy. After a "
                     "failover, run `placer-ship run` beside the new primary first.",
                     "the source connection leads to timeline %u, but this home follows timeline %u", found, followed);
}

/* A restored copy has the source's system id, and its rows would never meet the queue's changes. */
static bool check_not_copy(PGconn *source, const char *home, uint64_t system_id, Error *error)
{
    SeenPrimary primary;
    if (!primary_load(home, system_id, &primary, error))
        return false;
    PGresult *result = pg_query(source, DESCRIBE_RUN, PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    const uint32_t timeline = (uint32_t)pg_int(result, 0, 0);
    const bool is_shorter = pg_scn(result, 0, 1) < primary.flushed;
    const bool is_other_run = primary.started != 0 && pg_int(result, 0, 2) != primary.started;
    const bool overlaps = primary.seen > clock_now() - pg_int(result, 0, 3) + (Timestamp)OVERLAP_MS * 1000;
    PQclear(result);
    if (primary.timeline != 0 && timeline != primary.timeline)
        return refuse_timeline(timeline, primary.timeline, error);
    return !is_other_run || !(is_shorter || overlaps) ||
           error_set(error, ERROR_CONFIG,
                     "Point `source` at the primary whose logs this home receives. If this server has replaced that "
                     "one, `placer-ship run` beside it says how to accept it.",
                     "the source connection leads to a copy of the source: %s",
                     is_shorter ? "its log ends before where the source's did" : "the two have run at the same time");
}

static bool check_database(PGconn *source, const json_t *known, const char *database, Error *error)
{
    PGresult *result =
        pg_query(source, "select oid from pg_database where datname = current_database()", PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    const bool same = pg_int(result, 0, 0) == tree_int(known, "oid");
    PQclear(result);
    return same ||
           error_set(error, ERROR_CONFIG,
                     "Name that database in `source`. If it was dropped and made again, run `placer-ship build`.",
                     "the source connection does not lead to the database \"%s\" that was built", database);
}

/* The lowest xid from which every transaction is whole in the queue. */
static bool find_fence(PGconn *source, const json_t *facts, const char *database, uint64_t system_id, uint64_t *fence,
                       Error *error)
{
    const json_t *known = source_database(facts, database, error);
    if (!known)
        return false;
    if (tree_u64(facts, "system_id") != system_id)
        return error_set(error, ERROR_CONFIG, "Point `source` at the cluster whose logs this home receives.",
                         "the source has system id %" PRIu64 ", but this home follows %" PRIu64, system_id,
                         tree_u64(facts, "system_id"));
    const uint64_t built = (uint64_t)tree_int(known, "fence_xid");
    const uint64_t kept = (uint64_t)tree_int(facts, "dropped_xid") + 1;
    *fence = built > kept ? built : kept;
    return check_database(source, known, database, error);
}

static bool name_blockers(PGconn *source, const char *fence, Error *error)
{
    PGresult *result = pg_query(source, LIST_BLOCKERS, PG_PARAMETERS(fence), error);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++)
        log_info("waiting for an old %s", PQgetvalue(result, row, 0));
    PQclear(result);
    return true;
}

static bool is_past(PGconn *source, const char *fence, bool *past, Error *error)
{
    /* Taking an xid moves a quiet server past a fence that no transaction has reached yet. */
    PGresult *result = pg_query(source,
                                "select pg_snapshot_xmin(s) >= $1::xid8,"
                                " case when pg_snapshot_xmax(s) < $1::xid8 then pg_current_xact_id() end"
                                " from pg_current_snapshot() s",
                                PG_PARAMETERS(fence), error);
    if (!result)
        return false;
    *past = pg_bool(result, 0, 0);
    PQclear(result);
    return true;
}

static bool wait_past(PGconn *source, const char *fence, Error *error)
{
    for (int64_t next_notice = clock_ms() + FIRST_NOTICE_MS;;) {
        bool past = false;
        if (!is_past(source, fence, &past, error))
            return false;
        if (past)
            return true;
        if (clock_ms() >= next_notice) {
            if (!name_blockers(source, fence, error))
                return false;
            next_notice = clock_ms() + NOTICE_INTERVAL_MS;
        }
        if (!signals_sleep(POLL_MS))
            return error_set(error, ERROR_FAILED, NULL, "stopped while waiting for old transactions");
    }
}

bool fence_pass(PGconn *source, const char *home, const char *database, uint64_t system_id, Error *error)
{
    json_t *facts = NULL;
    uint64_t fence = 0;
    const bool found =
        source_load(home, &facts, error) && find_fence(source, facts, database, system_id, &fence, error);
    json_decref(facts);
    if (!found || !check_not_copy(source, home, system_id, error))
        return false;
    char *text = string_format("%" PRIu64, fence);
    const bool passed = wait_past(source, text, error);
    free(text);
    return passed;
}
