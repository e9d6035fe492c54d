#include "apply/compare/cutover.h"

#include "apply/compare/judge.h"
#include "apply/compare/judging.h"
#include "apply/compare/lacks.h"
#include "apply/compare/lag.h"
#include "apply/compare/print.h"
#include "apply/compare/restore.h"
#include "apply/load/sequences.h"
#include "apply/postgres/books/not_carried.h"
#include "apply/postgres/held/held.h"
#include "common/base/log.h"
#include "common/pg/attempt.h"
#include "common/pg/rows.h"

#include <inttypes.h>
#include <stdlib.h>

#define STOP_WRITERS "Stop the application, and finish its open and prepared transactions."

/* A prepared transaction keeps its locks, and has no pid. */
static const char WRITERS[] =
    "select relation::int8, coalesce('process ' || pid, 'a prepared transaction') from pg_locks"
    " where database = (select oid from pg_database where datname = current_database()) and relation >= 16384"
    "   and mode not in ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock') and granted";

typedef struct {
    const ApplySettings *settings;
    PGconn *target;
    Inventory inventory;
    Progress progress;
    json_t *lacks;
} Check;

static bool find_open_writers(const Check *check, Error *error)
{
    PGresult *result = pg_query(check->inventory.snapshot.connection, WRITERS, PG_NO_PARAMETERS, error);
    for (int row = 0; row < PQntuples(result); row++) {
        for (size_t i = 0; i < check->inventory.count; i++) {
            if (check->inventory.plans[i]->source->oid == pg_u64(result, row, 0))
                lacks_add(check->lacks, string_format("the work of %s", pg_text(result, row, 1)),
                          "it is writing on the source", STOP_WRITERS);
        }
    }
    PQclear(result);
    return result != NULL;
}

static bool find_later_changes(const Check *check, Scn start, Error *error)
{
    Map keys = {0};
    const bool read = lag_read_overtaken(check->settings, &check->inventory, start, SCN_MAX, &keys, error);
    if (keys.count > 0)
        lacks_add(check->lacks, string_copy("the source's latest changes"), "it is still being written", STOP_WRITERS);
    map_free(&keys, NULL);
    return read;
}

static void add_table_lacks(const Check *check, const json_t *tables)
{
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        char *summary = compare_describe_table(table);
        if (*summary)
            lacks_add(
                check->lacks,
                string_format("rows of %s.%s", tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name")),
                summary, "Let \"placer run\" catch up. If they still differ, see \"placer compare\".");
        else if (tree_text(table, "skipped") && !text_equal(tree_text(table, "kind"), "m"))
            lacks_add(check->lacks, string_copy("the source's latest changes"),
                      "no apply is running, and the rules let only some of the tables be compared",
                      "Start \"placer run\" and the shipper.");
        free(summary);
    }
}

/* The log cannot show that nothing is on its way, but the tables can. */
static bool compare_in_place(const Check *check, Error *error)
{
    log_info("apply \"%s\" is not running, so the tables are compared as they stand", check->settings->name);
    const Judge judge = {.settings = check->settings, .inventory = &check->inventory, .target = check->target};
    json_t *report = json_object();
    const bool compared = judging_begin(&judge, error) && judge_tables(&judge, report, error) &&
                          pg_run(check->target, "commit", PG_NO_PARAMETERS, error);
    add_table_lacks(check, json_object_get(report, "tables"));
    json_decref(report);
    return compared;
}

static bool find_in_books(Check *check, Error *error)
{
    json_t *noted = NULL;
    if (!lag_read_progress(check->settings, check->target, &check->progress, error) ||
        !not_carried_list(check->target, check->settings->id.text, &noted, error))
        return false;
    json_array_extend(check->lacks, noted);
    json_decref(noted);
    if (check->progress.errors > 0)
        lacks_add(check->lacks, string_format("%" PRId64 " of the source's transactions", check->progress.errors),
                  "the error queue holds them", "Retry or delete them with \"placer errors\".");
    return true;
}

bool cutover_check(const ApplySettings *settings, int64_t wait_ms, json_t *report, Error *error)
{
    if (settings->history)
        return error_set(error, ERROR_CONFIG, NULL, "cannot cut over to \"%s\": its target holds a history, not a copy",
                         settings->name);
    Check check = {.settings = settings, .lacks = tree_array(report, "lacks")};
    const SnapshotRequest request = {.conninfo = settings->source, .home = settings->home, .with_unlogged = true};
    const Selection selection = {.rules = settings->rules, .database = settings->database};
    Scn start = 0;
    bool reached = false;
    const bool checked =
        target_connect(settings, &check.target, error) &&
        lag_read_progress(settings, check.target, &check.progress, error) &&
        consumer_check_not_stranded(settings->home, settings->name, &check.progress.position, error) &&
        lag_find_start(settings, &check.progress, &start, error) &&
        inventory_take(request, &selection, &check.inventory, error) && find_open_writers(&check, error) &&
        lag_wait(settings, check.target, &check.inventory.snapshot, wait_ms, &reached, error) &&
        (reached ? find_later_changes(&check, start, error) : compare_in_place(&check, error)) &&
        find_in_books(&check, error) && lacks_find(settings, &check.inventory, check.target, check.lacks, error) &&
        held_list(check.target, settings, tree_array(report, "held"), error);
    tree_set_scn(report, "scn", check.inventory.snapshot.bound);
    inventory_close(&check.inventory);
    PQfinish(check.target);
    return checked;
}

static bool mark_ended(Consumer *consumer, void *context, Error *error)
{
    (void)context;
    (void)error;
    consumer->ended = true;
    return true;
}

/* The apply ends first, so that it never writes to a target that is live. */
static bool end_and_commit(const ApplySettings *settings, PGconn *target, Error *error)
{
    return pg_run(target, "update placer.apply set ended = true where apply = $1", PG_PARAMETERS(settings->id.text),
                  error) &&
           consumer_update(settings->home, settings->name, mark_ended, NULL, error) &&
           (pg_run(target, "commit", PG_NO_PARAMETERS, error) ||
            error_hint(error, "The apply has ended. Run the command again, before the application uses the target."));
}

bool cutover_finish(const ApplySettings *settings, bool force, json_t *report, Error *error)
{
    PGconn *target = NULL;
    File hold = {0};
    char *position = NULL;
    const bool finished = target_connect(settings, &target, error) && books_hold(target, settings, &hold, error) &&
                          sequences_copy(settings, error) && restore_held(target, settings, force, report, error) &&
                          end_and_commit(settings, target, error) &&
                          pg_attempt_value(target, "select pg_current_wal_lsn()", &position, error);
    tree_set_text(report, "reverse_scn", position);
    free(position);
    PQfinish(target);
    file_close(&hold);
    return finished;
}
