/* Handing an application over to an apply's target. docs/compare.md describes the report. */
#pragma once

#include "apply/postgres/settings.h"

/* Waits for a running apply, and adds "scn", "lacks" and "held" to the report, which is an object. It changes nothing.
 */
MUST_CHECK bool cutover_check(const ApplySettings *settings, int64_t wait_ms, json_t *report, Error *error);
/* Ends the apply, sets the target's sequences, restores what it holds back, and adds "differs" and "reverse_scn". */
MUST_CHECK bool cutover_finish(const ApplySettings *settings, bool force, json_t *report, Error *error);
