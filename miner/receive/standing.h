/* What a sender's server is to the source: the source itself, a standby, or a copy. */
#pragma once

#include "miner/receive/followed.h"
#include "miner/receive/succession.h"

/* By the sender's news. With STANDING_REFUSED it sets the refusal. */
Standing standing_judge(Succession *succession, Followed *followed);
/* Records what a sender of that standing shows of the source. */
void standing_remember(Succession *succession, Followed *followed, bool ships);
