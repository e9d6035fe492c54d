/* Whether a newer timeline is that of the source's successor, or of a copy that was promoted. */
#pragma once

#include "common/wal/history.h"
#include "miner/receive/followed.h"
#include "miner/receive/succession.h"

/* True if it may be followed. `existed` is a time by which it had forked. The offer is noted either way. */
MUST_CHECK bool promotion_weigh(const Succession *succession, Followed *followed, const History *history,
                                Timestamp existed, Error *error);
