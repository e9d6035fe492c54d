/* Everything in a home that a purge could remove, with what holds it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/clock.h"
#include "common/base/scn.h"
#include "miner/retention/settings.h"

typedef enum {
    ITEM_RETIRED, /* the logs of a source that was replaced */
    ITEM_LOG,
    ITEM_BUILD,
    ITEM_RESTART_POINT,
    ITEM_QUEUE_FILE,
    ITEM_KIND_COUNT,
} ItemKind;

typedef struct {
    ItemKind kind;
    const char *path;
    const char *name; /* the path's last part */
    Scn start;
    Scn end;
    uint64_t size;
    Timestamp time;     /* that `keep` counts from */
    const char *holder; /* to follow "held by"; NULL if nothing needs it */
} Item;

typedef struct {
    Item *items; /* by kind, then oldest first */
    size_t count;
    size_t capacity;
    Arena arena;
} Ledger;

/* The newest restart point at or before first_scn, or else the oldest, is held so that mining can start there. With
 * SCN_MAX that is the newest of all. Release the ledger with ledger_free(), after a failure too. */
MUST_CHECK bool ledger_take(const char *home, const RetentionSettings *settings, Scn first_scn, Ledger *ledger,
                            Error *error);
void ledger_free(Ledger *ledger);

/* "log", "queue file" and so on. */
const char *item_kind_name(ItemKind kind);
