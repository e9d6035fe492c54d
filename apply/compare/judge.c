#include "apply/compare/judge.h"

#include "apply/compare/lag.h"
#include "apply/compare/mend.h"
#include "apply/postgres/books/snapshots.h"
#include "apply/postgres/writers/writers.h"
#include "common/base/log.h"
#include "common/pg/rows.h"

#include <stdlib.h>

/* The work on one table. */
typedef struct {
    const Judge *judge;
    const TablePlan *plan;
    bool keep_extra;
    bool refuse_extra;
    Mender *mender; /* NULL unless it is being mended */
    json_t *keys;   /* NULL if they are not listed */
    uint64_t counts[DIFFERENCE_KIND_COUNT];
    uint64_t overtaken;
    uint64_t rows;
} Tally;

static uint64_t total_of(const Tally *tally)
{
    return tally->counts[DIFFERENCE_MISSING] + tally->counts[DIFFERENCE_EXTRA] + tally->counts[DIFFERENCE_CHANGED];
}

static json_t *describe_key(const TablePlan *plan, const Difference *difference)
{
    json_t *item = json_object();
    tree_set_text(item, "kind", difference_kind_name(difference->kind));
    json_t *key = tree_object(item, "key");
    for (size_t i = 0, at = 0; i < plan->target->column_count; i++) {
        if (pair_is_key(plan, i))
            json_object_set_new_nocheck(key, plan->target->columns[i].name, tree_string(difference->key[at++].data));
    }
    return item;
}

static bool count_difference(void *context, const Difference *difference, Error *error)
{
    Tally *tally = context;
    if (difference->kind == DIFFERENCE_EXTRA && tally->keep_extra)
        return true;
    if (difference->kind == DIFFERENCE_EXTRA && tally->refuse_extra)
        return error_set(error, ERROR_FAILED, "Give --keep-extra to leave such rows alone, or --yes to delete them.",
                         "the target has rows that this source lacks, and the table has other writers");
    if (map_get(&tally->judge->overtaken,
                lag_key_hash(tally->plan->source->oid, difference->key, difference->key_size))) {
        tally->overtaken++;
        return true;
    }
    tally->counts[difference->kind]++;
    if (tally->keys && json_array_size(tally->keys) < tally->judge->key_limit)
        json_array_append_new(tally->keys, describe_key(tally->plan, difference));
    return !tally->mender || mender_add(tally->mender, difference, error);
}

/* A narrower type on the target, or another way of generating a column, can change what was written. */
static bool check_mended(const Pair *pair, const Tally *first, Error *error)
{
    Tally again = {.judge = first->judge, .plan = first->plan, .keep_extra = first->keep_extra};
    return differences_visit(pair, count_difference, &again, &again.rows, error) &&
           (total_of(&again) == 0 ||
            error_set(error, ERROR_FAILED, "Give its columns the types and generation expressions of the source's.",
                      "the target does not store the rows as they are on the source"));
}

static bool mend_table(const Pair *pair, Tally *tally, Error *error)
{
    const Judge *judge = tally->judge;
    const SourceSnapshot *snapshot = &judge->inventory->snapshot;
    const Table *table = pair->plan->source;
    tally->mender = mender_new(pair, (LoadStamp){snapshot->time, snapshot->bound}, judge->settings->home);
    const bool mended = differences_visit(pair, count_difference, tally, &tally->rows, error) &&
                        mender_finish(tally->mender, error) &&
                        (total_of(tally) == 0 || check_mended(pair, tally, error)) &&
                        snapshots_record_rows(judge->target, judge->settings->id.text, table->oid,
                                              &(TableName){table->schema, table->name}, snapshot->xids,
                                              source_snapshot_position(snapshot, snapshot->bound), error);
    mender_free(tally->mender);
    return mended;
}

static bool judge_pair(const Pair *pair, Tally *tally, json_t *entry, Error *error)
{
    if (pair->problem) {
        tree_set_text(entry, "problem", pair->problem);
        return true;
    }
    tally->keys = tree_array(entry, "keys");
    if (tally->judge->mend ? !mend_table(pair, tally, error)
                           : !differences_visit(pair, count_difference, tally, &tally->rows, error))
        return false;
    tree_set_int(entry, "rows", (int64_t)tally->rows);
    for (DifferenceKind kind = 0; kind < DIFFERENCE_KIND_COUNT; kind++)
        tree_set_int(entry, difference_kind_name(kind), (int64_t)tally->counts[kind]);
    tree_set_int(entry, "in_flight", (int64_t)tally->overtaken);
    return true;
}

/* NULL if the table should be equal. */
static const char *reason_to_skip(const ApplySettings *settings, const TablePlan *plan)
{
    if (!plan->mirrors)
        return "the rules leave some of its changes out";
    for (Operation operation = OPERATION_INSERT; operation <= OPERATION_TRUNCATE; operation <<= 1) {
        if (actions_find(&settings->handlers, settings->database, plan->target, operation))
            return "a handler takes the place of some of its changes";
    }
    return NULL;
}

static uint64_t target_name_hash(const TablePlan *plan)
{
    const Table *table = plan->target;
    return hash_bytes(table->name, strlen(table->name), hash_bytes(table->schema, strlen(table->schema), 0));
}

/* What the target's books say of its tables, and what else writes to them. */
typedef struct {
    Snapshots *loads;
    Loop loop;
    Map merged; /* by target_name_hash(): those that the rules fill from several tables */
} Books;

static bool read_books(const Judge *judge, Books *books, Error *error)
{
    Map seen = {0};
    for (size_t i = 0; i < judge->inventory->count; i++) {
        TablePlan *plan = judge->inventory->plans[i];
        if (map_put(&seen, target_name_hash(plan), plan))
            map_put(&books->merged, target_name_hash(plan), plan);
    }
    map_free(&seen, NULL);
    return snapshots_load(judge->target, judge->settings->id.text, &books->loads, error);
}

static bool has_constant(const TablePlan *plan)
{
    for (size_t i = 0; i < plan->target->column_count; i++) {
        if (plan->columns[i].origin == ORIGIN_CONSTANT)
            return true;
    }
    return false;
}

/* Apply may have copied it from a later snapshot than this one, and the log does not say which rows that changed. */
static bool is_refreshed_since(const Judge *judge, const TablePlan *plan, bool *refreshed, Error *error)
{
    char *later = NULL;
    const bool asked = plan->source->kind != 'm' || judge->mend ||
                       pg_query_value(judge->target,
                                      "select 1 from placer.snapshot where apply = $1 and source_oid = $2 and rows_only"
                                      " and bound > $3",
                                      PG_PARAMETERS(judge->settings->id.text, pg_number(plan->source->oid).text,
                                                    scn_text(judge->inventory->snapshot.bound).text),
                                      &later, error);
    *refreshed = later != NULL;
    free(later);
    return asked;
}

static bool judge_table(const Judge *judge, Books *books, const TablePlan *plan, json_t *entry, bool *equal,
                        Error *error)
{
    if (snapshots_await(books->loads, plan->source->oid)) {
        tree_set_text(entry, "problem", "it has not been loaded");
        *equal = false;
        return true;
    }
    bool refreshed;
    if (!is_refreshed_since(judge, plan, &refreshed, error))
        return false;
    if (refreshed) {
        tree_set_text(entry, "skipped", "it was refreshed during the comparison");
        return true;
    }
    Carrier carrier = {
        .connection = judge->target, .settings = &(DdlSettings){.apply = judge->settings->id.text}, .error = error};
    Loop *loop = judge->mend && plan->source->kind != 'm' ? &books->loop : NULL;
    const Writers writers =
        writers_find(&carrier, (WritersQuestion){.table = table_tree(plan->target), .loop = loop, .time = clock_now()});
    const bool has_other = writers.other != NULL;
    const bool is_mingled = writers.in_loop || (has_other && !writers.own_rows);
    if (!carrier_free(&carrier))
        return false;
    const bool merged = map_get(&books->merged, target_name_hash(plan)) != NULL;
    Tally tally = {
        .judge = judge,
        .plan = plan,
        .keep_extra = judge->keep_extra || (merged && !has_constant(plan)),
        .refuse_extra = judge->mend && is_mingled && !judge->may_delete_shared,
    };
    Pair pair;
    const bool judged =
        pair_open(plan, judge->inventory->snapshot.connection, judge->target, merged || has_other, &pair, error) &&
        judge_pair(&pair, &tally, entry, error);
    *equal &= !pair.problem && total_of(&tally) == 0;
    pair_close(&pair);
    return judged || error_prefix(error, "table \"%s\".\"%s\"", plan->source->schema, plan->source->name);
}

bool judge_tables(const Judge *judge, json_t *report, Error *error)
{
    json_t *tables = tree_array(report, "tables");
    Books books = {.loop = {.settings = judge->settings}};
    bool equal = true;
    bool judged = read_books(judge, &books, error);
    for (size_t i = 0; judged && i < judge->inventory->count; i++) {
        const TablePlan *plan = judge->inventory->plans[i];
        if (plan->source->kind == 'p' || tree_text_or_empty(table_tree(plan->source), "persistence")[0] == 'u')
            continue;
        log_progress("table %zu of %zu: %s.%s", i + 1, judge->inventory->count, plan->source->schema,
                     plan->source->name);
        json_t *entry = json_object();
        json_array_append_new(tables, entry);
        tree_set_text(entry, "schema", plan->source->schema);
        tree_set_text(entry, "name", plan->source->name);
        tree_set_text(entry, "kind", (char[]){plan->source->kind, '\0'});
        const char *reason = reason_to_skip(judge->settings, plan);
        if (reason)
            tree_set_text(entry, "skipped", reason);
        else
            judged = judge_table(judge, &books, plan, entry, &equal, error);
    }
    log_progress_end();
    map_free(&books.merged, NULL);
    loop_close(&books.loop);
    snapshots_free(books.loads);
    tree_set_bool(report, "equal", equal);
    return judged;
}
