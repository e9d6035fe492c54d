/* The values of --from and --to: an SCN or a time. Both ends are inclusive, and a time is echoed in UTC. */
#pragma once

#include "common/base/clock.h"
#include "common/base/scn.h"

/* Sets one of the two, and zeroes the other. */
MUST_CHECK bool range_parse_bound(const char *option, const char *text, Scn *scn, Timestamp *time, Error *error);
/* The position from which to read the home's queue. The text may also be "oldest". */
MUST_CHECK bool range_find_start(const char *home, const char *text, Scn *after, Error *error);
