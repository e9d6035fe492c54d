/* In a backlog, reads far ahead for rows that change again (span.h). If there are enough, it writes that whole span as
 * one transaction of the target's. Like any merging it is only an attempt, which batches follow if it fails. */
#pragma once

#include "apply/postgres/run/committer.h"

/* Zero it, and set the first two members. */
typedef struct {
    Committer *committer;
    Scn until;                /* the last commit that may be applied */
    uint64_t allowed_updates; /* for span_is_hopeful(): it doubles with each look in vain */
    int64_t rests_until_ms;
    Scn rests_through; /* batches have to get this far first */
} Lookahead;

bool lookahead_is_due(const Lookahead *lookahead);
/* Starts from what the committer has been handed, so drop whatever was read since. The intake goes on from what the
 * committer has been handed afterwards. */
MUST_CHECK bool lookahead_run(Lookahead *lookahead, Error *error);
