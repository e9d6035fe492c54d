/* The receiving end of propagation: another home's transactions go into this home's queue.
 *
 * relay.json (relay_point.h) is the commit point. It holds the queue's synced end and how far the sender had read by
 * then. Opening cuts the queue back to it, and the sender goes on from there, so every transaction arrives once. */
#pragma once

#include "common/json/tree.h"
#include "common/wire/frame.h"

typedef struct Relay Relay;

/* Whether this home's queue is fed by propagation. */
bool relay_is_fed(const char *home);

/* request is a FRAME_QUEUE_BEGIN's. Adds to result where the sender is to go on from. */
MUST_CHECK bool relay_open(const char *home, uint64_t min_free, const json_t *request, json_t *result, Relay **relay,
                           Error *error);
void relay_close(Relay *relay); /* accepts NULL */

/* A FRAME_QUEUE_DATA: any piece of a run of queue blocks. */
MUST_CHECK bool relay_add(Relay *relay, const Frame *frame, Error *error);
/* A FRAME_QUEUE_SHOW: lets this home's consumers see what has come. */
MUST_CHECK bool relay_show(Relay *relay, const Frame *frame, Error *error);
/* A FRAME_QUEUE_SYNC: makes it durable. */
MUST_CHECK bool relay_sync(Relay *relay, const json_t *request, Error *error);
