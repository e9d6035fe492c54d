/* What a receiver says of its home: the logs that it holds and wants, and how far they may be purged at the source. */
#pragma once

#include "common/json/tree.h"
#include "common/wal/history.h"
#include "common/wal/segment.h"

enum {
    INVENTORY_MAX_RANGES = 16384,
    INVENTORY_POLICIES = 3,
};

/* "shipped", "mined", "applied" */
extern const char *const POLICY_NAMES[INVENTORY_POLICIES];

/* Starts at a segment's start. If it ends inside a segment, that one is partial. */
typedef struct {
    uint32_t timeline;
    Scn begin;
    Scn end;
} HeldRange;

typedef struct {
    Scn scn; /* segments that end at or before this are not needed */
    char reason[256];
} PurgeLimit;

/* A zeroed Inventory is that of a home with no build. */
typedef struct {
    uint64_t system_id;
    uint32_t segment_size;
    Scn wanted_from;   /* every log from here on that is not held is wanted; with 0, none is */
    HeldRange *ranges; /* by timeline and then position */
    size_t range_count;
    uint32_t *history_files; /* the timelines whose history is held */
    size_t history_file_count;
    History newest;   /* of the newest of those timelines */
    History captured; /* of the timeline that capture is on, which the limits refer to */
    PurgeLimit limits[INVENTORY_POLICIES];
    Error obstacle;     /* why no log is accepted for now, unless its kind is 0 */
    bool key_is_forced; /* this connection's key can run nothing but the receiver */
    bool contested;     /* another primary offers its logs, so news of the source should be fresh */
    bool leading;       /* this connection is the one that ships */
    char leader[128];   /* the name of the one that does, or "" */
} Inventory;

json_t *inventory_to_tree(const Inventory *inventory);
/* Replaces the contents. False if the tree is malformed. */
bool inventory_from_tree(const json_t *tree, Inventory *inventory);
void inventory_free(Inventory *inventory);

/* How much of a segment is held, from its start: 0, segment_size, or between. */
uint32_t inventory_held(const Inventory *inventory, SegmentId id);
bool inventory_has_history(const Inventory *inventory, uint32_t timeline);
/* The first segment along a history, from the one that holds scn, that is not held whole. */
SegmentId inventory_next_missing(const Inventory *inventory, const History *history, Scn scn);
/* The end of the last log held along a history, whatever gaps lie before it; 0 if there is none. */
Scn inventory_end(const Inventory *inventory, const History *history);
