/* The sending end of propagation: this home's queue, through its rules, into another home's queue.
 *
 * The receiving home stores the position with the transactions, and says at each connection where to go on from. Only a
 * position that it has synced is released here. source.json goes with every sync, whatever the rules. */
#pragma once

#include "common/cli/config.h"
#include "common/wire/link.h"

extern const SectionSpec PROPAGATE_SECTION;

/* Returns true after a stop request, at the consumer's `until`, or at the queue's end after a drain request. */
MUST_CHECK bool propagate_send(const char *home, const Section *section, Error *error);
/* To the receiving home, without beginning to propagate. */
MUST_CHECK bool propagate_connect(const char *home, const Section *section, Link **link, Error *error);
