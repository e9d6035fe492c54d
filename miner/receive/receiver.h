/* One connection's `placer receive`. It trusts nothing: it takes positions and kinds from the sender, never a path. */
#pragma once

#include "common/wire/link.h"

enum {
    RECEIVER_GREETING_TIMEOUT_MS = 30000
};

/* Serves the link until the sender hangs up. The sender is told of any failure. */
MUST_CHECK bool receiver_serve(const char *home, uint64_t min_free, Link *link, Error *error);
