/* Removes from a home what nothing needs (ledger.h). One purge runs at a time, and none during a rewind. */
#pragma once

#include "common/base/buffer.h"
#include "miner/retention/ledger.h"

typedef struct {
    Timestamp before;      /* what is older than this goes */
    uint64_t bytes_wanted; /* and so does what is newer, oldest first, until this much has gone */
    Scn first_scn;         /* as for ledger_take() */
    bool dry_run;
} PurgeRequest;

typedef struct {
    uint64_t counts[ITEM_KIND_COUNT];
    uint64_t bytes;
} Purged;

/* Adds to *purged. */
MUST_CHECK bool purge_home(const char *home, const RetentionSettings *settings, const PurgeRequest *request,
                           Purged *purged, Error *error);
/* Appends "3 logs and 1 queue file (64 MB)", or "nothing". */
void purged_describe(const Purged *purged, Buffer *text);

/* Drops the versions of definitions that were replaced by first_scn, which becomes the home's first SCN. */
MUST_CHECK bool purge_history(const char *home, Scn first_scn, uint64_t *versions, Error *error);
