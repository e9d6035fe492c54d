#include "miner/retention/purge.h"

#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/receive/build_store.h"
#include "miner/retention/backup.h"
#include "miner/retention/queue_holds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool remove_build(const char *home, const Item *item, Error *error)
{
    StoredBuild build = {0};
    snprintf(build.name, sizeof build.name, "%s", item->name);
    return build_store_remove(home, &build, error);
}

static bool remove_item(const char *home, const RetentionSettings *settings, const Item *item, bool *removed,
                        Error *error)
{
    switch (item->kind) {
    case ITEM_BUILD:
        return remove_build(home, item, error);
    case ITEM_RESTART_POINT:
        return restart_point_remove(home, item->start, error);
    case ITEM_QUEUE_FILE:
        return queue_remove_oldest(home, settings, item->start, item->end, removed, error);
    default:
        return folder_remove(item->path, error);
    }
}

static int compare_by_age(const void *left_item, const void *right_item)
{
    const Item *left = left_item, *right = right_item;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    return (left->start > right->start) - (left->start < right->start);
}

/* A clock can step back, but within a kind nothing may go before what precedes it. */
static void sort_by_age(Ledger *ledger)
{
    for (size_t at = 1; at < ledger->count; at++) {
        Item *item = &ledger->items[at];
        if (item->kind == item[-1].kind && item->time < item[-1].time)
            item->time = item[-1].time;
    }
    if (ledger->count > 1)
        qsort(ledger->items, ledger->count, sizeof *ledger->items, compare_by_age);
}

/* A failure ends only its own kind. Removing a queue file needs a little space, which the logs can then make. */
static bool remove_items(const char *home, const RetentionSettings *settings, const Ledger *ledger,
                         const PurgeRequest *request, Purged *purged, Error *error)
{
    bool ended[ITEM_KIND_COUNT] = {0}, done = true;
    for (size_t at = 0; at < ledger->count && !stop_requested(); at++) {
        const Item *item = &ledger->items[at];
        if (item->holder || ended[item->kind] ||
            (item->time >= request->before && purged->bytes >= request->bytes_wanted))
            continue;
        bool removed = true;
        if (!request->dry_run && !remove_item(home, settings, item, &removed, error))
            done = removed = false;
        ended[item->kind] = !removed;
        purged->counts[item->kind] += removed;
        purged->bytes += removed ? item->size : 0;
    }
    return done;
}

bool purge_home(const char *home, const RetentionSettings *settings, const PurgeRequest *request, Purged *purged,
                Error *error)
{
    File lock;
    Ledger ledger = {0};
    bool done = home_lock(home, PURGE_LOCK, HOME_SHORT_LOCK_WAIT_MS, &lock, error) &&
                (request->dry_run || backup_clear_leftovers(home, error)) &&
                ledger_take(home, settings, request->first_scn, &ledger, error);
    if (done) {
        sort_by_age(&ledger);
        done = remove_items(home, settings, &ledger, request, purged, error);
    }
    ledger_free(&ledger);
    file_close(&lock);
    return done;
}

void purged_describe(const Purged *purged, Buffer *text)
{
    size_t kinds_left = 0;
    for (ItemKind kind = 0; kind < ITEM_KIND_COUNT; kind++)
        kinds_left += purged->counts[kind] > 0;
    if (kinds_left == 0) {
        buffer_add_text(text, "nothing");
        return;
    }
    for (ItemKind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        const uint64_t count = purged->counts[kind];
        if (count == 0)
            continue;
        buffer_format(text, "%" PRIu64 " %s%s", count, item_kind_name(kind), count == 1 ? "" : "s");
        if (--kinds_left > 0)
            buffer_add_text(text, kinds_left == 1 ? " and " : ", ");
    }
    buffer_format(text, " (%s)", size_text(purged->bytes).text);
}

typedef struct {
    Scn first_scn;
    uint64_t *versions;
} Pruning;

static bool prune(CommitPoint *point, Dictionary *dictionary, void *context, Error *error)
{
    const Pruning *pruning = context;
    if (pruning->first_scn > tree_scn(point->facts, "first_scn"))
        tree_set_scn(point->facts, "first_scn", pruning->first_scn);
    return dictionary_prune_history(dictionary, pruning->first_scn, pruning->versions, error);
}

bool purge_history(const char *home, Scn first_scn, uint64_t *versions, Error *error)
{
    Turn turn;
    const bool done =
        turn_take(home, &turn, error) && point_update(home, prune, &(Pruning){first_scn, versions}, error);
    turn_release(&turn);
    return done;
}
