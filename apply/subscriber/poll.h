/* Prints a subscriber's transactions. Its position moves only past what has been written out whole. */
#pragma once

#include "apply/format/coverage.h"
#include "common/rules/rule_set.h"

typedef struct {
    const char *home;
    const char *name;
    const char *format; /* NULL for json */
    int descriptor;
    RuleSet *narrowing; /* applied after the subscriber's own rules, so it can only take away */
    const Scn *after;   /* where to start; NULL for the subscriber's position */
    QueueBound from;    /* the same, as it was given */
    Scn to_scn;         /* this and the next three are 0 if not given */
    Timestamp to_time;
    uint64_t xid;
    uint64_t limit; /* stop at the first commit after this many changes */
    bool acknowledge;
    bool follow; /* wait for more, until stop_requested() */
} PollOptions;

MUST_CHECK bool subscriber_poll(const PollOptions *options, Error *error);
