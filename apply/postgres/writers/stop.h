/* The stop at a change that would harm another writer's rows. For this folder only. */
#pragma once

#include "apply/postgres/writers/sharing.h"

#define IN_LOOP "the target's own changes to it go to the source"

typedef struct {
    const json_t *table;
    const char *event;    /* "was truncated" */
    const char *other;    /* Writers.other, or IN_LOOP */
    const char *first;    /* what to do before accepting, as whole sentences; or "" */
    const char *accepted; /* what apply does then: "leaves the rows as they are" */
    bool in_loop;
} Stop;

/* True if the open transaction was accepted. */
MUST_CHECK bool stop_unless_accepted(Sharing *sharing, Stop stop, Error *error);
/* The same, as the carrier's failure. */
bool stop_carrier(Sharing *sharing, Carrier *carrier, Stop stop);
bool stop_is_accepted(const Sharing *sharing, Carrier *carrier);
