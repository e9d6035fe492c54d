/* What a process last said of itself, for `status` and monitoring. Reports are not durable, decide nothing, and hold
 * no row data or secrets. A worker's is named as its section: "capture", "apply.main". Common members:
 *
 *   "state"                       "running", or "waiting" with a "problem": {"message", "hint"}
 *   "scn", "commit_time"          the last transaction finished
 *   "through_scn"                 the queue's end when it was last reached
 *   "transactions", "changes"     counted since the process started
 *   "warnings"                    [{"message", "hint"}]
 *
 * report_publish() adds "updated". */
#pragma once

#include "common/json/tree.h"

typedef struct {
    int64_t last_ms;
} ReportTimer;

/* True at most twice a second. A worker also reports whenever it goes idle with something new to say. */
bool report_is_due(ReportTimer *timer);
/* Takes the reference. A failure is ignored: a full disk must not stop the work that could free it. */
void report_publish(const char *home, const char *name, json_t *report);
/* Never NULL: an empty object if there is none. The caller owns it. */
json_t *report_load(const char *home, const char *name);
void report_remove(const char *home, const char *name);
