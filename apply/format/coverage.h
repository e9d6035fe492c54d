/* Whether a home's queue holds all of the range that a redo or undo script was asked for. */
#pragma once

#include "common/queue/head.h"
#include "common/rules/rule_set.h"

/* At most one is set; with neither, that end is open. */
typedef struct {
    Scn scn;
    Timestamp time;
} QueueBound;

/* Fails if capture began after `from`. A reader refuses by itself what has been purged since. */
MUST_CHECK bool coverage_check_from(const char *home, const RuleSet *rules, QueueBound from, Error *error);
/* Fails unless every commit up to `to` comes before that end of the queue. */
MUST_CHECK bool coverage_check_to(const QueueEnd *end, QueueBound to, Error *error);
/* Returns false. */
bool coverage_refuse_xid(uint64_t xid, Error *error);
