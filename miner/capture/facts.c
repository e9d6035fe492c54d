#include "miner/capture/state.h"

#include "common/home/source.h"
#include "miner/capture/census.h"

#include <stdlib.h>

static void note_databases(const Miner *miner, CommitPoint *point)
{
    MinerDatabase database;
    for (size_t at = 0; miner_database_at(miner, at, &database); at++) {
        json_t *known = point_database(point, database.name);
        if (!known)
            continue;
        tree_set_scn(known, "start_scn", database.start_scn);
        tree_set_bool(known, "start_is_final", database.start_is_final);
        tree_set_int(known, "skipped", (int64_t)database.skipped);
    }
}

const char *mined_database_name(const Miner *miner, uint32_t oid)
{
    MinerDatabase database;
    for (size_t at = 0; miner_database_at(miner, at, &database); at++) {
        if (database.oid == oid)
            return database.name;
    }
    return NULL;
}

static json_t *describe_transaction(const Miner *miner, const MinerTransaction *open)
{
    json_t *item = json_object();
    tree_set_int(item, "xid", (int64_t)open->xid);
    tree_set_text(item, "database", mined_database_name(miner, open->database_oid));
    tree_set_scn(item, "first_scn", open->first_scn);
    tree_set_time(item, "first_time", open->first_time);
    tree_set_int(item, "changes", (int64_t)open->changes);
    tree_set_int(item, "bytes", (int64_t)open->bytes);
    tree_set_int(item, "spilled_bytes", (int64_t)open->spilled_bytes);
    tree_set_text(item, "prepared_as", open->prepared_as);
    tree_set_bool(item, "skipped", open->skipped);
    return item;
}

static int compare_by_age(const void *left, const void *right)
{
    const Scn first = ((const MinerTransaction *)left)->first_scn,
              second = ((const MinerTransaction *)right)->first_scn;
    return (first > second) - (first < second);
}

static json_t *open_transactions(const Miner *miner)
{
    MinerTransaction *open = NULL, found;
    size_t count = 0, capacity = 0;
    for (size_t at = 0; miner_next_transaction(miner, &at, &found);) {
        open = memory_grow(open, &capacity, count + 1, sizeof *open);
        open[count++] = found;
    }
    if (count > 1)
        qsort(open, count, sizeof *open, compare_by_age);
    json_t *list = json_array();
    for (size_t at = 0; at < count; at++)
        json_array_append_new(list, describe_transaction(miner, &open[at]));
    free(open);
    return list;
}

bool capture_note_facts(Capture *capture, Error *error)
{
    json_t *facts = capture->point.facts;
    if (!census_take(&capture->point, capture->dictionary, error))
        return false;
    if (capture->options.rules)
        tree_set(facts, "tracked", tracked_to_tree(rule_set_tracked(capture->options.rules), capture->point.scn));
    if (!capture->miner) {
        json_object_del(facts, "open");
        return true;
    }
    const MinerProgress progress = miner_progress(capture->miner);
    tree_set_scn(facts, "last_commit", progress.last_commit);
    tree_set_time(facts, "last_time", progress.last_time);
    tree_set_u64(facts, "next_xid", progress.next_xid);
    tree_set_bool(facts, "shut_down", progress.shut_down);
    tree_set(facts, "open", open_transactions(capture->miner));
    note_databases(capture->miner, &capture->point);
    return true;
}

/* A name's record goes with the last build that was barred under it. */
static void forget_barred(json_t *databases, const json_t *dropped)
{
    const char *name;
    json_t *database;
    void *next;
    json_object_foreach_safe(databases, next, name, database) {
        if (tree_scn(database, "build_scn") <= tree_scn(dropped, name))
            json_object_del(databases, name);
    }
}

static bool share(json_t *source, void *shared, Error *error)
{
    (void)error;
    tree_set(source, "census", json_incref(json_object_get(shared, "census")));
    tree_set(source, "holes", json_incref(json_object_get(shared, "holes")));
    tree_set(source, "upstream", json_incref(json_object_get(shared, "upstream")));
    forget_barred(json_object_get(source, "databases"), json_object_get(shared, "dropped"));
    return true;
}

bool capture_share_facts(Capture *capture, Error *error)
{
    json_t *facts = capture->point.facts;
    json_t *present = json_pack("{sO sO sO}", "census", tree_object(facts, "census"), "holes",
                                tree_array(facts, "holes"), "dropped", tree_object(facts, "dropped"));
    /* The first hop of common/rules/upstream.h. */
    tree_set(present, "upstream",
             json_pack("[{sO sO}]", "rules", tree_array(facts, "rules"), "tracked", tree_array(facts, "tracked")));
    const bool is_news = !json_equal(present, capture->shared);
    const bool done = !is_news || source_update(capture->home, share, present, error);
    if (done && is_news) {
        json_decref(capture->shared);
        capture->shared = json_deep_copy(present);
    }
    json_decref(present);
    return done;
}
