/* What a consumer that already has tables must load so that it can go on from its position: the tables that edited
 * rules affect, and those that DDL still ahead of it brings under the rules. A loaded table gets the name that it has
 * now, so the tables that have that name on the way must be loaded with it. */
#pragma once

#include "apply/postgres/books/snapshots.h"
#include "common/base/map.h"

typedef struct {
    uint32_t oid;
    const Table *present; /* as the snapshot has it; NULL if it is gone from the source or the rules */
    TableName queued;     /* its name in the queue, if it is present */
    TableName copy;       /* the consumer's name for it at its position; NULL names if it has none */
    bool is_made_later;   /* by DDL that is ahead */
    bool keeps_deleted;   /* the rules have spared its copy some deletes */
    bool is_stale;        /* its changes alone cannot make it right */
    Scn gap;              /* the last commit ahead that brings it under the rules; else 0 */
    bool is_chosen;       /* by the load, so its changes up to the snapshot are passed over */
} PendingTable;

typedef struct {
    /* The caller sets these, and the rest to zero. */
    const char *home;
    const char *database;
    const RuleSet *rules;
    const RuleSet *earlier; /* those that the consumer's rows came by */
    const Snapshots *snapshots;
    bool keeps_changes; /* it holds a history, in which names do not move */

    const RuleSet *all_hops; /* `rules` as given; those two are then for the queue's names */
    PendingTable **tables;
    size_t count;
    size_t capacity;
    Map by_oid;
    Map holders; /* by the hash of a name */
    Arena arena;
} Pending;

/* Reads the queue after that position. It also teaches the rules of the renames there, so call it before the snapshot
 * is taken. Call pending_close() after a failure too. */
MUST_CHECK bool pending_read(Pending *pending, Scn after, Error *error);
void pending_close(Pending *pending);
/* Whether a load may have tables to bring into line. */
bool pending_has_work(const Pending *pending);

/* Call it for each of the snapshot's tables, before any is chosen. It borrows the table. */
PendingTable *pending_meet(Pending *pending, const Table *source);
/* Chooses the table, and those that its name drags along. */
void pending_choose(Pending *pending, PendingTable *table);
/* Chooses the stale tables that the snapshot does not have. */
void pending_choose_gone(Pending *pending);

/* Refuses an include that is new and has matched nothing that the rules were shown. name is the consumer's. */
MUST_CHECK bool pending_check_includes(const Pending *pending, const char *name, Error *error);
