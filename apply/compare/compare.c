#include "apply/compare/compare.h"

#include "apply/compare/judge.h"
#include "apply/compare/judging.h"
#include "apply/compare/lag.h"
#include "apply/ddl/extension_tables.h"
#include "apply/postgres/books/snapshots.h"
#include "common/base/log.h"
#include "common/pg/rows.h"

typedef struct {
    const CompareRequest *request;
    const ApplySettings *settings;
    Judge judge;
    Inventory inventory;
    Progress progress;
    Scn start;
    Scn fork; /* 0 unless the apply is stranded */
    File hold;
} Comparison;

static bool open_comparison(const CompareRequest *request, Comparison *comparison, Error *error)
{
    const ApplySettings *settings = request->settings;
    *comparison = (Comparison){.request = request, .settings = settings};
    comparison->judge = (Judge){
        .settings = settings,
        .inventory = &comparison->inventory,
        .key_limit = request->key_limit,
        .keep_extra = request->keep_extra,
        .may_delete_shared = request->may_delete_shared,
    };
    if (settings->history)
        return error_set(error, ERROR_CONFIG, NULL, "cannot compare \"%s\": its target holds a history, not a copy",
                         settings->name);
    return target_connect(settings, &comparison->judge.target, error) &&
           pg_run(comparison->judge.target, "set jit = off", PG_NO_PARAMETERS, error) &&
           lag_read_progress(settings, comparison->judge.target, &comparison->progress, error);
}

static void close_comparison(Comparison *comparison)
{
    PQfinish(comparison->judge.target);
    file_close(&comparison->hold);
    map_free(&comparison->judge.overtaken, NULL);
    inventory_close(&comparison->inventory);
}

static bool list_source(Comparison *comparison, json_t *report, Error *error)
{
    const ApplySettings *settings = comparison->settings;
    const SnapshotRequest request = {.conninfo = settings->source, .home = settings->home};
    if (!consumer_find_fork(settings->home, &comparison->progress.position, &comparison->fork, error) ||
        !lag_find_start(settings, &comparison->progress, &comparison->start, error) ||
        !inventory_take(request, &comparison->request->selection, &comparison->inventory, error))
        return false;
    tree_set_scn(report, "scn", comparison->inventory.snapshot.bound);
    tree_set_int(report, "errors", comparison->progress.errors);
    tree_set_scn(report, "stranded_at", comparison->fork);
    return true;
}

/* Its position is on a timeline that was left, and says nothing of this snapshot. */
static bool is_stranded(const Comparison *comparison)
{
    return comparison->fork != 0;
}

static bool begin_on_target(Comparison *comparison, Error *error)
{
    Judge *judge = &comparison->judge;
    Scn last = 0;
    return judging_begin(judge, error) && lag_last_applied(comparison->settings, judge->target, &last, error) &&
           (is_stranded(comparison) || lag_read_overtaken(comparison->settings, &comparison->inventory,
                                                          comparison->start, last, &judge->overtaken, error));
}

static bool wait_for_apply(Comparison *comparison, json_t *report, Error *error)
{
    bool reached = false;
    if (!is_stranded(comparison) &&
        !lag_wait(comparison->settings, comparison->judge.target, &comparison->inventory.snapshot,
                  comparison->request->wait_ms, &reached, error))
        return false;
    if (!reached)
        log_info("apply \"%s\" is not running, so the tables are judged as they stand", comparison->settings->name);
    tree_set_bool(report, "waited", reached);
    return true;
}

/* They are in no inventory, since the source counts them as an extension's. */
static bool judge_added_tables(const Comparison *comparison, json_t *report, Error *error)
{
    const ApplySettings *settings = comparison->settings;
    json_t *added = json_array();
    const bool read = comparison->request->selection.pattern_count > 0 ||
                      added_tables_find(comparison->inventory.snapshot.connection, comparison->judge.target,
                                        settings->rules, settings->database, added, error);
    for (size_t at = 0; at < json_array_size(added); at++) {
        const json_t *table = json_object_get(json_array_get(added, at), "source");
        json_t *entry = json_object();
        json_array_append_new(tree_array(report, "tables"), entry);
        tree_set_text(entry, "schema", tree_text(table, "schema"));
        tree_set_text(entry, "name", tree_text(table, "name"));
        tree_set_text(entry, "kind", tree_text(table, "kind"));
        tree_set_text(entry, "problem", ADDED_TABLE_REASON);
        tree_set_bool(report, "equal", false);
    }
    json_decref(added);
    return read;
}

bool compare_run(const CompareRequest *request, json_t *report, Error *error)
{
    Comparison comparison;
    const bool compared = open_comparison(request, &comparison, error) && list_source(&comparison, report, error) &&
                          wait_for_apply(&comparison, report, error) && begin_on_target(&comparison, error) &&
                          judge_tables(&comparison.judge, report, error) &&
                          judge_added_tables(&comparison, report, error);
    close_comparison(&comparison);
    return compared;
}

/* After a cut-over, above all, it is the target that has the right rows. */
static bool check_follows_source(const ApplySettings *settings, Error *error)
{
    Consumer consumer;
    const bool loaded = consumer_load(settings->home, settings->name, &consumer, error);
    const char *reason = consumer.ended     ? "has been cut over"
                         : consumer.lost    ? "was given up as lost"
                         : consumer.loading ? "has not finished its load"
                                            : NULL;
    consumer_free(&consumer);
    return loaded && (!reason || error_set(error, ERROR_FAILED,
                                           "\"placer instantiate\" finishes a load, and with --reload starts anew.",
                                           "cannot mend the target, because apply \"%s\" %s", settings->name, reason));
}

static bool check_may_mend(const Comparison *comparison, Error *error)
{
    if (is_stranded(comparison) && comparison->request->selection.pattern_count > 0)
        return error_set(error, ERROR_CONFIG, "Leave out --table.",
                         "a failover stranded apply \"%s\", so all of its tables must be mended together",
                         comparison->settings->name);
    return comparison->judge.overtaken.count == 0 ||
           error_set(error, ERROR_TRANSIENT, "Try again once the source's synchronous standbys have caught up.",
                     "the target has a transaction that the source does not show yet");
}

/* The mended rows are the source's, so an apply in the other direction must not send them back. */
static bool tag_transaction(const Comparison *comparison, Error *error)
{
    return pg_run(comparison->judge.target,
                  "update placer.progress p set tag = coalesce(a.source_tag, '') from placer.apply a"
                  " where a.apply = $1 and p.apply = $1 and p.ahead_from = '0/0'",
                  PG_PARAMETERS(comparison->settings->id.text), error);
}

static Position position_before_fork(const Comparison *comparison)
{
    Position position = comparison->progress.position;
    position.scn = comparison->fork - 1;
    return position;
}

/* Whatever the books say of commits past the fork would be taken for the new timeline's. */
static bool go_back_to_fork(const Comparison *comparison, Error *error)
{
    return pg_run(comparison->judge.target,
                  "with ahead as (delete from placer.progress where apply = $1 and ahead_from <> '0/0'),"
                  " points as (delete from placer.restore_point where apply = $1 and scn > $2),"
                  " failed as (delete from placer.error where apply = $1 and commit_scn > $2 returning id),"
                  " data as (delete from placer.error_data where apply = $1 and id in (select id from failed)),"
                  " loads as (update placer.snapshot set bound = $2::pg_lsn + 1"
                  "   where apply = $1 and bound > $2 and bound <> $3 and taken_at < now())"
                  " update placer.progress set scn = $2 where apply = $1 and ahead_from = '0/0'",
                  PG_PARAMETERS(comparison->settings->id.text, scn_text(position_before_fork(comparison).scn).text,
                                scn_text(SNAPSHOT_AWAITED).text),
                  error);
}

static bool commit_mending(const Comparison *comparison, Error *error)
{
    const ApplySettings *settings = comparison->settings;
    if (!is_stranded(comparison))
        return pg_run(comparison->judge.target, "commit", PG_NO_PARAMETERS, error);
    /* Releasing less comes first, so that a crash in between loses nothing from the queue. */
    const Position position = position_before_fork(comparison);
    return go_back_to_fork(comparison, error) &&
           consumer_release(settings->home, settings->name, "apply", &position, error) &&
           pg_run(comparison->judge.target, "commit", PG_NO_PARAMETERS, error);
}

bool compare_converge(const CompareRequest *request, json_t *report, Error *error)
{
    const ApplySettings *settings = request->settings;
    Comparison comparison;
    const bool opened = open_comparison(request, &comparison, error);
    comparison.judge.mend = true;
    const bool mended = opened && check_follows_source(settings, error) &&
                        books_hold(comparison.judge.target, settings, &comparison.hold, error) &&
                        lag_read_progress(settings, comparison.judge.target, &comparison.progress, error) &&
                        list_source(&comparison, report, error) && begin_on_target(&comparison, error) &&
                        check_may_mend(&comparison, error) && tag_transaction(&comparison, error) &&
                        judge_tables(&comparison.judge, report, error) &&
                        judge_added_tables(&comparison, report, error) && commit_mending(&comparison, error);
    close_comparison(&comparison);
    return mended;
}
