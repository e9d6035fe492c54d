#include "miner/engine/commit/walk.h"

#include "miner/engine/xid.h"

#include <stdlib.h>

/* The list is in order, which wal_outcome_decode() has checked. */
bool commit_includes(const WalOutcome *commit, uint32_t xid)
{
    if (xid == commit->xid)
        return true;
    size_t low = 0;
    size_t high = wal_outcome_subxid_count(commit);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const uint32_t found = wal_outcome_subxid(commit, middle);
        if (found == xid)
            return true;
        if (xid_precedes(found, xid))
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static WalkPart *add_part(Walk *walk)
{
    if (walk->count == walk->capacity)
        walk->parts = memory_grow(walk->parts, &walk->capacity, walk->count + 1, sizeof *walk->parts);
    return &walk->parts[walk->count++];
}

static void add_transaction(Walk *walk, const OpenTransaction *transaction)
{
    if (!transaction)
        return;
    WalkPart *part = add_part(walk);
    spool_reader_start(&part->reader, &transaction->spool);
    part->is_used = true;
}

void walk_begin(Walk *walk, const OpenSet *set, const WalOutcome *commit)
{
    walk->commit = commit;
    walk->last_xid = commit->xid;
    walk->last_commits = true;
    add_transaction(walk, open_set_find(set, commit->xid));
    for (size_t at = 0; at < wal_outcome_subxid_count(commit); at++)
        add_transaction(walk, open_set_find(set, wal_outcome_subxid(commit, at)));
}

/* A change that another part has waiting still lies in the frame of `walk`, which does not move meanwhile. */
void walk_fork(const Walk *walk, Walk *ahead)
{
    *ahead = (Walk){.commit = walk->commit, .last_xid = walk->last_xid, .last_commits = walk->last_commits};
    for (size_t at = 0; at < walk->count; at++) {
        WalkPart *part = add_part(ahead);
        *part = walk->parts[at];
        part->reader = spool_reader_copy(&walk->parts[at].reader);
    }
}

static bool advance(Walk *walk, WalkPart *part, Error *error)
{
    const ChangeHeader *header = &part->change.header;
    part->is_used = false;
    do {
        if (!spool_read(&part->reader, &part->change, error))
            return false;
        if (header->kind != 0 && header->xid != walk->last_xid) {
            walk->last_xid = header->xid;
            walk->last_commits = commit_includes(walk->commit, header->xid);
        }
    } while (header->kind != 0 && !walk->last_commits);
    return true;
}

bool walk_next(Walk *walk, const Change **change, Error *error)
{
    WalkPart *earliest = NULL;
    for (WalkPart *part = walk->parts; part != NULL && part < walk->parts + walk->count; part++) {
        if (part->is_used && !advance(walk, part, error))
            return false;
        if (part->change.header.kind != 0 && (!earliest || part->change.header.scn < earliest->change.header.scn))
            earliest = part;
    }
    *change = earliest ? &earliest->change : NULL;
    if (earliest)
        earliest->is_used = true;
    return true;
}

void walk_end(Walk *walk)
{
    for (size_t at = 0; at < walk->count; at++)
        spool_reader_close(&walk->parts[at].reader);
    walk->count = 0;
}

void walk_free(Walk *walk)
{
    walk_end(walk);
    free(walk->parts);
    *walk = (Walk){0};
}
