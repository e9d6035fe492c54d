/* Drives a Miner through a query's range, and says what of the range the log could not give. */
#pragma once

#include "miner/engine/miner.h"
#include "miner/past/past.h"

/* Zero it, and set the query. */
typedef struct {
    const PastQuery *query;
    Timestamp copied_at; /* when the first file of the backup or build was written, if that is known */
    Miner *miner;
    bool has_begun;
    bool is_over;
    bool found_xid;
    bool has_rebuild; /* a database's dictionary was dropped for a later build's */
    Scn first_commit; /* that was wanted */
    /* A commit up to these may have been passed, for want of its database's dictionary. */
    Scn blind_scn;
    Timestamp blind_time;
} Range;

/* The caller gives the options' source, identity, dictionary and spill folder, and frees range->miner. */
void range_make_miner(Range *range, MinerOptions options);
/* ERROR_FAILED if the range begins before the oldest SCN that can be mined. remedy is the start of a sentence. */
MUST_CHECK bool range_check_start(const Range *range, Scn oldest, const char *remedy, Error *error);
/* Mines up to limit, the end of the range or the end of the log. *log_ended says whether it was the last. */
MUST_CHECK bool range_run(Range *range, Scn limit, bool *log_ended, Error *error);
/* Once mining is over. missing is the log that would have come next. */
MUST_CHECK bool range_conclude(const Range *range, const char *missing, Error *error);
