#include "miner/retention/ledger.h"

#include "common/io/folder.h"
#include "common/io/modified.h"
#include "miner/capture/control/outlook.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/receive/relay_point.h"
#include "miner/retention/positions.h"
#include "miner/retention/queue_holds.h"

#include <stdlib.h>

typedef struct {
    const char *home;
    Ledger *ledger;
    RetentionPositions positions;
    Outlook outlook;
    RestartPoint *restarts;
    size_t restart_count;
    size_t first_restart; /* the one that holds the first SCN */
    Scn oldest_kept;      /* no restart point before this is left after the purge */
} Stocktaking;

const char *item_kind_name(ItemKind kind)
{
    static const char *const NAMES[] = {
        [ITEM_RETIRED] = "replaced source",
        [ITEM_LOG] = "log",
        [ITEM_BUILD] = "build",
        [ITEM_RESTART_POINT] = "restart point",
        [ITEM_QUEUE_FILE] = "queue file",
    };
    return NAMES[kind];
}

static void add(Ledger *ledger, const char *path, Item item)
{
    item.path = arena_string(&ledger->arena, path);
    item.name = strrchr(item.path, '/') + 1;
    ledger->items = memory_grow(ledger->items, &ledger->capacity, ledger->count + 1, sizeof item);
    ledger->items[ledger->count++] = item;
}

static bool add_retired(const Stocktaking *stock, Error *error)
{
    const Path folder = retired_folder(stock->home);
    NameList list = {0};
    const bool done = !path_exists(folder.text) || folder_list(folder.text, &list, error);
    for (size_t at = 0; at < list.count; at++) {
        const Path path = path_format("%s/%s", folder.text, list.names[at]);
        add(stock->ledger, path.text,
            (Item){.kind = ITEM_RETIRED, .size = folder_size(path.text), .time = path_modified(path.text)});
    }
    name_list_free(&list);
    return done;
}

static bool add_logs(const Stocktaking *stock, Error *error)
{
    const RetentionPositions *positions = &stock->positions;
    const char *reason = arena_string(&stock->ledger->arena, positions->own.reason);
    StoredLog *logs;
    size_t count;
    const bool done = log_store_list(stock->home, positions->segment_size, &logs, &count, error);
    for (const StoredLog *log = logs; done && count > 0; log++, count--) {
        const Scn end = log->id.start + positions->segment_size;
        const bool needed = end > positions->own.scn || log->id.timeline > positions->timeline;
        add(stock->ledger, log_store_path(stock->home, log->id, positions->segment_size, log->state).text,
            (Item){.kind = ITEM_LOG,
                   .start = log->id.start,
                   .end = end,
                   .size = log->size,
                   .time = log->modified,
                   .holder = needed ? reason : NULL});
    }
    free(logs);
    return done;
}

static const char *build_holder(const Stocktaking *stock, const StoredBuild *build)
{
    const Outlook *outlook = &stock->outlook;
    if (build->system_id != outlook->identity.system_id)
        return build->start_scn > outlook->point.queue.through ? "`placer capture replace-source`" : NULL;
    if (build_use(&outlook->point, &outlook->history, build) == BUILD_PENDING ||
        (outlook->required != 0 && build->end_scn >= outlook->required))
        return "capture, which has yet to pass it";
    return build->end_scn >= stock->oldest_kept ? "the first SCN" : NULL;
}

static bool add_builds(const Stocktaking *stock, Error *error)
{
    StoredBuild *builds = NULL;
    size_t count = 0;
    const bool done = build_store_list(stock->home, 0, &builds, &count, error);
    for (size_t at = 0; done && at < count; at++) {
        const Path path = build_store_path(stock->home, &builds[at]);
        add(stock->ledger, path.text,
            (Item){.kind = ITEM_BUILD,
                   .start = builds[at].start_scn,
                   .end = builds[at].end_scn,
                   .size = folder_size(path.text),
                   .time = path_modified(path.text),
                   .holder = build_holder(stock, &builds[at])});
    }
    free(builds);
    return done;
}

/* One is as old as the next, which takes over from it. */
static void add_restart_points(const Stocktaking *stock)
{
    for (size_t at = 0; at < stock->restart_count; at++) {
        const RestartPoint *point = &stock->restarts[at];
        const RestartPoint *next = at + 1 < stock->restart_count ? point + 1 : NULL;
        const Path path = restart_point_path(stock->home, point->scn);
        const bool rewinds_to_it = !next || next->scn > stock->positions.own.scn;
        const char *holder = rewinds_to_it ? "`placer capture rewind`" : NULL;
        add(stock->ledger, path.text,
            (Item){.kind = ITEM_RESTART_POINT,
                   .start = point->scn,
                   .end = next ? next->scn : point->scn,
                   .size = folder_size(path.text),
                   .time = next ? next->time : point->time,
                   .holder = at == stock->first_restart ? "the first SCN" : holder});
    }
}

static bool add_queue_files(const Stocktaking *stock, const RetentionSettings *settings, Error *error)
{
    QueueHold hold;
    QueueFile *files;
    size_t count;
    RelayPoint relay;
    if (!relay_point_load(stock->home, &relay, error) || !queue_hold_find(stock->home, settings, &hold, error) ||
        !queue_list(stock->home, &files, &count, error))
        return false;
    const char *consumer = arena_string(&stock->ledger->arena, hold.holder);
    /* After a crash, the queue is cut back to here. */
    const QueueEnd *synced = relay.exists ? &relay.end : &stock->outlook.point.queue;
    for (size_t at = 0; at < count; at++) {
        const bool closed = at + 1 < count && files[at].after < synced->file;
        const Scn end = at + 1 < count ? files[at + 1].after : synced->last_commit;
        const char *writer = closed ? NULL : "the queue's writer";
        add(stock->ledger, queue_file_path(stock->home, files[at].after).text,
            (Item){.kind = ITEM_QUEUE_FILE,
                   .start = files[at].after,
                   .end = end,
                   .size = files[at].size,
                   .time = files[at].modified,
                   .holder = end > hold.released ? consumer : writer});
    }
    free(files);
    return true;
}

static bool find_restart_points(Stocktaking *stock, Scn first_scn, Error *error)
{
    if (!restart_point_list(stock->home, &stock->restarts, &stock->restart_count, error))
        return false;
    const Scn limit = scn_min(first_scn, stock->positions.own.scn);
    while (stock->first_restart + 1 < stock->restart_count && stock->restarts[stock->first_restart + 1].scn <= limit)
        stock->first_restart++;
    /* A purge that goes by age may leave any of them. */
    if (stock->restart_count > 0)
        stock->oldest_kept = stock->restarts[first_scn == SCN_MAX ? 0 : stock->first_restart].scn;
    return true;
}

bool ledger_take(const char *home, const RetentionSettings *settings, Scn first_scn, Ledger *ledger, Error *error)
{
    *ledger = (Ledger){0};
    Stocktaking stock = {.home = home, .ledger = ledger};
    bool done = retention_positions(home, &stock.positions, error) && outlook_take(home, &stock.outlook, error) &&
                find_restart_points(&stock, first_scn, error) && add_retired(&stock, error) &&
                add_logs(&stock, error) && add_builds(&stock, error);
    if (done)
        add_restart_points(&stock);
    done = done && add_queue_files(&stock, settings, error);
    free(stock.restarts);
    outlook_free(&stock.outlook);
    return done;
}

void ledger_free(Ledger *ledger)
{
    free(ledger->items);
    arena_free(&ledger->arena);
    *ledger = (Ledger){0};
}
