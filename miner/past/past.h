/* Mines a range of the past again, with a dictionary of its own. Nothing that it reads is changed. */
#pragma once

#include "common/queue/encoder.h"
#include "common/rules/rule_set.h"

/* At most one is set; with neither, that end is open. */
typedef struct {
    Scn scn;
    Timestamp time;
} PastBound;

typedef struct {
    PastBound from;               /* the range begins with the first commit at or after this, */
    PastBound to;                 /* and ends before the first commit after this */
    uint64_t xid;                 /* only this transaction, with or without its epoch; 0 for all */
    uint32_t timeline;            /* to follow from a backup; 0 for the newest */
    const char *const *databases; /* ends with NULL; empty for all */
    const RuleSet *rules;         /* spares the decoding of tables that are not wanted; the caller still filters */
    bool must_be_whole;           /* fail, and do not warn, if the logs may lack a part of the range */
    uint64_t memory_limit;
    Encoder *encoder; /* the caller flushes it */
} PastQuery;

/* wal and restore_command may each be NULL. The backup's own pg_wal is read last. */
MUST_CHECK bool past_mine_backup(const PastQuery *query, const char *folder, const char *wal,
                                 const char *restore_command, Error *error);
/* From the home's restart points, builds and logs, beside a running capture or without one. */
MUST_CHECK bool past_mine_home(const PastQuery *query, const char *home, Error *error);
