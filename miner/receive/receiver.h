/* One connection's `placer receive`. It trusts nothing: it takes positions and kinds from the sender, never a path. */
#pragma once

#include "common/wire/link.h"

enum {
    RECEIVER_GREETING_TIMEOUT_MS = 30000
};

/* How much of the home's disk has to stay free. It is asked again and again, as the setting may change. */
typedef uint64_t MinFree(const char *home);

/* Serves the link until the sender hangs up. The sender is told of any failure. */
MUST_CHECK bool receiver_serve(const char *home, MinFree *min_free_of, Link *link, Error *error);
