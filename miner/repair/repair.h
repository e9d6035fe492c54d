/* Finds damage in a home, and mends it. Almost all that a home holds was made from something else, so mending is
 * removing the damaged thing and having it made again. docs/failures.md lists what is done for each. */
#pragma once

#include "common/cli/config.h"
#include "common/cli/findings.h"

/* Reads the whole home, beside a running placer. Damage that was mended is a warning, whose remedy says what was done
 * and what is left to the operator; any other is a failure. A dry run mends nothing. */
MUST_CHECK bool repair_home(const char *home, const Config *config, bool dry_run, Findings *findings, Error *error);
/* For a copy of a home, which nothing else is using. Fails with ERROR_CORRUPT at the first damage. */
MUST_CHECK bool repair_check_copy(const char *folder, Error *error);
/* Before a new load: marks damage in the queue, so that the load starts after it. */
MUST_CHECK bool repair_pass_queue_damage(const char *home, Error *error);
