/* What a home's logs hold from one position on, judged by their names alone. */
#pragma once

#include "common/json/tree.h"
#include "common/wal/history.h"
#include "miner/receive/log_store.h"
#include "miner/wal/source.h"

enum {
    SURVEY_MAX_GAPS = 16
};

/* A run of segments that are not whole, although a later one has arrived or they were set aside. */
typedef struct {
    SegmentId first;
    LogState state; /* of the first */
    Scn end;
} Gap;

typedef struct {
    uint32_t segment_size;
    uint32_t newest_history;  /* 1 if there is no history file */
    uint32_t newest_timeline; /* of any segment; past newest_history, that timeline's history has not arrived */
    Scn whole_to;             /* the start of the first segment that is not whole */
    SegmentId last;           /* the last segment along the history; zeroed if there is none */
    LogState last_state;
    Gap gaps[SURVEY_MAX_GAPS]; /* the first ones */
    size_t gap_count;
} Survey;

MUST_CHECK bool survey_take(const char *home, const History *history, uint32_t segment_size, Scn from, Survey *survey,
                            Error *error);
/* Where the last segment's bytes end now; 0 if there is none. */
Scn survey_end(const Survey *survey, const char *home);

/* These describe a wait as an ERROR_TRANSIENT, and return false. */
bool survey_refuse_gap(const Survey *survey, const Gap *gap, Error *error);
bool survey_refuse_timeline(uint32_t timeline, Error *error);
/* [{"first", "last", "segments", "state"}]. The caller owns it. */
json_t *survey_gaps(const Survey *survey, const History *history);
