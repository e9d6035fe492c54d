/* The inside of a repair, shared by the files of this folder. */
#pragma once

#include "common/queue/damage.h"
#include "miner/capture/saved/point.h"
#include "miner/repair/repair.h"

typedef struct {
    const char *home;
    const Config *config;
    bool mends;
    Findings *findings; /* NULL to fail at the first damage */
} Repair;

/* After a check has failed with *error. True if that is damage, which the repair can go on from: then the caller mends
 * it if repair->mends, and otherwise it has been reported. */
MUST_CHECK bool repair_meets(Repair *repair, const char *subject, Error *error);
/* Reports it as mended. Returns true. */
bool repair_mended(Repair *repair, const char *subject, const Error *damage, const char *format, ...) PRINTF_LIKE(4, 5);

/* Before a build or capture's state is changed, after which a database may need a new build. It lasts until a repair
 * has seen to that, also if this one is killed. */
MUST_CHECK bool repair_note_change(const Repair *repair, Error *error);
bool repair_has_changed_capture(const Repair *repair);

/* The steps, in their order. From repair_builds() on, they need capture's turn. */
MUST_CHECK bool repair_records(Repair *repair, Error *error);
MUST_CHECK bool repair_histories(Repair *repair, Error *error);
MUST_CHECK bool repair_builds(Repair *repair, Error *error);
MUST_CHECK bool repair_state_and_queue(Repair *repair, Error *error);
MUST_CHECK bool repair_databases(Repair *repair, Error *error);

/* The oldest position that a consumer still holds; SCN_MAX if none does. */
MUST_CHECK bool repair_find_hold(const char *home, Scn *hold, Error *error);
/* Marks the damage that is not marked yet. end is as for queue_find_damage(). */
MUST_CHECK bool repair_queue(Repair *repair, const QueueEnd *end, Error *error);

/* The newest restart point that has queued nothing past `commit`; 0 if there is none. With `now`, there is none unless
 * mining from it is sure to give what it gave before, up to there. */
MUST_CHECK bool go_back_choose(const char *home, Scn commit, const CommitPoint *now, Scn *restart, Error *error);
/* Makes that restart point, or with 0 an empty state, capture's state. The queue is kept up to `end`. now is NULL if
 * the commit point cannot be read. */
MUST_CHECK bool go_back(const char *home, Scn restart, const CommitPoint *now, const QueueEnd *end, Error *error);
