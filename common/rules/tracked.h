/* The tables that a rule set knows by their OID, and not only by their present name. A filter keeps the list up from
 * DDL. Each item has the commits between which it holds, so a list that is stored is right for a reader at any place.
 */
#pragma once

#include "common/base/map.h"
#include "common/queue/table.h"

typedef enum {
    TRACKED_NAMED,    /* it has had a name that a rule gives exactly, so that rule follows it */
    TRACKED_LEFT,     /* it went out of the rules under this name, so a copy of it is stale */
    TRACKED_UNLOGGED, /* it is within the rules, but its changes are not in the log */
    TRACKED_KIND_COUNT,
} TrackedKind;

typedef struct TrackedTable {
    TrackedKind kind;
    const char *database;
    uint32_t oid;
    TableName name;
    Scn since;
    Scn until; /* 0 while it lasts */

    uint64_t reading; /* private: the reading of a transaction in which it was last seen to begin */
    struct TrackedTable *next_of_oid;
} TrackedTable;

/* A zeroed one is empty, and stands at the present. */
typedef struct {
    TrackedTable **tables;
    size_t count;
    bool changed;       /* since its owner last cleared this */
    Scn ignores_before; /* renames before a first load are no concern of the consumer's */

    size_t capacity;
    Map by_oid;
    Scn commit_scn; /* of the transaction being read, or 0 */
    uint64_t reading;
    Arena arena;
} Tracked;

void tracked_free(Tracked *tracked);
/* Says which transaction is being read. With 0, none: names are then as of the present. */
void tracked_move_to(Tracked *tracked, Scn commit_scn);

/* Copies the item. Adding one again changes nothing, so a log can be read twice. */
void tracked_add(Tracked *tracked, TrackedTable table);
void tracked_add_all(Tracked *tracked, const Tracked *others);
/* Ends the table's items of that kind, at that commit. */
void tracked_end(Tracked *tracked, TrackedKind kind, const char *database, uint32_t oid, Scn until);
/* The table's first item of that kind that holds now, or the next after `previous`. A NULL database matches any. */
const TrackedTable *tracked_find(const Tracked *tracked, TrackedKind kind, const char *database, uint32_t oid,
                                 const TrackedTable *previous);

/* An array, without the items that ended at or before `oldest`. */
json_t *tracked_to_tree(const Tracked *tracked, Scn oldest);
void tracked_add_from_tree(Tracked *tracked, const json_t *tree);
