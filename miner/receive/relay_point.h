/* relay.json: the commit point of a queue that propagation feeds. */
#pragma once

#include "common/home/consumer.h"
#include "common/home/home.h"
#include "common/queue/head.h"

typedef struct {
    bool exists;
    HomeId sender;
    QueueEnd end;      /* as synced */
    Position position; /* how far the sender had read by then, which its rules can put past the queue's last commit */
} RelayPoint;

Path relay_point_path(const char *home);
MUST_CHECK bool relay_point_load(const char *home, RelayPoint *point, Error *error);
MUST_CHECK bool relay_point_save(const char *home, const RelayPoint *point, Error *error);
/* If source.json tells of a rewind that the point has passed, takes the stranded commits out of the queue and moves the
 * point back to the fork. It can be run again after a crash. */
MUST_CHECK bool relay_point_follow_rewind(const char *home, RelayPoint *point, Error *error);
