/* Which timelines to mine from a base backup on. An archive may hold a trial of a restore beside production's own. */
#pragma once

#include "miner/past/backup.h"
#include "miner/past/shelf.h"

typedef struct {
    History history;
    /* The first fork past which the older timeline went on too, and that timeline; 0 if there is none. */
    Scn doubtful_fork;
    uint32_t doubtful_timeline;
} Lineage;

/* With a timeline of 0 it is the newest that descends from the backup, and only then can a fork be in doubt. The caller
 * frees the history, after a failure too. */
MUST_CHECK bool lineage_find(Shelf *shelf, const BaseBackup *backup, uint32_t timeline, Lineage *lineage, Error *error);
/* For a range that reaches the doubtful fork. Returns false. */
bool lineage_refuse(const Lineage *lineage, Error *error);
