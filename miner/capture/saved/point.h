/* Capture's commit point: what one LMDB transaction records beside the dictionary. Stored as
 *
 *   version u32, system id u64, segment size u32, timeline u32, SCN u64, the queue's end, the facts, the miner's state
 *
 * The facts are a tree:
 *
 *   "databases"    {NAME: {"oid", "build_scn", "build_end", "start_scn", "start_is_final", "skipped"}}
 *   "dropped"      {NAME: SCN}: it was captured once, and its builds up to that SCN are not to be used
 *   "breaks"       [{"database", "oid", "scn"}]: marks to queue once mining has passed their SCN
 *   "skips"        [{"xid", "scn"}]: transactions that the operator said to skip, with the position at the time
 *   "census"       the cluster's databases (census.h)
 *   "holes"        where the queue lacks changes (holes.h)
 *   "rules", "tracked"      the lines of [capture], and the tables that they follow through renames
 *   "open"         the open transactions, oldest first
 *   "last_commit", "last_time", "next_xid", "shut_down"      as the miner last gave them
 *   "first_scn"    where a purge cut the dictionary's history
 *   "restored"     the home came from a backup, so consumers may know databases that it does not */
#pragma once

#include "common/json/tree.h"
#include "common/queue/head.h"
#include "dict/dictionary.h"
#include "miner/wal/source.h"

typedef struct {
    LogIdentity identity; /* zeroed before the first build */
    uint32_t timeline;    /* whose history is followed */
    Scn scn;              /* the required checkpoint; 0 while no database is captured */
    QueueEnd queue;
    json_t *facts; /* never NULL once loaded */
    Buffer miner;
} CommitPoint;

/* A state folder is a home or a restart point: it holds these two. */
Path state_dictionary_folder(const char *folder);
Path state_spill_folder(const char *folder);

/* Release the point with point_free(), after a failure too. */
MUST_CHECK bool point_of_dictionary(Dictionary *dictionary, CommitPoint *point, Error *error);
/* The same for a process that does not have the dictionary open. */
MUST_CHECK bool point_load(const char *folder, CommitPoint *point, Error *error);
MUST_CHECK bool point_commit(const CommitPoint *point, Dictionary *dictionary, Error *error);
/* Changes the commit point of a state folder that nobody has open. */
typedef bool PointChange(CommitPoint *point, Dictionary *dictionary, void *context, Error *error);
MUST_CHECK bool point_update(const char *folder, PointChange *change, void *context, Error *error);
void point_free(CommitPoint *point);

/* Borrowed from the facts; NULL if it is not captured. */
json_t *point_database(const CommitPoint *point, const char *name);
