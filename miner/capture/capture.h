/* Mines a home's logs into its queue: takes builds as their positions come, follows timelines, and keeps the commit
 * point (point.h). Hold the turn (turn.h) while one is open.
 *
 * After a failure only capture_fault() and capture_close() are allowed. Opening again starts from the commit point. */
#pragma once

#include "common/rules/rule_set.h"
#include "miner/capture/saved/point.h"
#include "miner/engine/miner.h"

typedef struct Capture Capture;

typedef struct {
    const char *home;
    uint64_t memory_limit;
    const RuleSet *rules; /* NULL for every table */
    bool mines_nothing;   /* it is opened by a command, which does not know the rules */
} CaptureOptions;

typedef enum {
    STEP_MORE,     /* call again at once */
    STEP_IDLE,     /* all that has arrived is mined, or there is no build */
    STEP_HELD,     /* by a build that is on its way, whose end raises no event */
    STEP_WAITING,  /* for a file, which the problem names */
    STEP_STRANDED, /* what was mined lies past a fork, which the problem names */
} StepKind;

typedef struct {
    StepKind kind;
    Error problem;
} Step;

/* The options are borrowed. */
MUST_CHECK bool capture_open(const CaptureOptions *options, Capture **capture, Error *error);
/* Forgets whatever came after the last checkpoint. Accepts NULL. */
void capture_close(Capture *capture);

/* Does a few milliseconds of work, or one whole commit, and shows it to the queue's readers. It reads no record that
 * starts at or after limit. */
MUST_CHECK bool capture_step(Capture *capture, Scn limit, Step *step, Error *error);
/* After a failed step: the SCN of the record that could not be mined, or 0 if the log had no part in the failure. */
Scn capture_fault(const Capture *capture);

/* Whether anything has been mined since the last checkpoint. */
bool capture_is_ahead(const Capture *capture);
MUST_CHECK bool capture_checkpoint(Capture *capture, Error *error);

/* Its SCN is the position now; the rest is as at the last checkpoint. */
const CommitPoint *capture_point(const Capture *capture);
/* NULL while no database is captured. */
const Miner *capture_miner(const Capture *capture);
/* NULL if the miner does not have it. */
const char *mined_database_name(const Miner *miner, uint32_t oid);
