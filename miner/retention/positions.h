/* Which of the source's logs this home still needs, under each policy. The receiver sends this to the shipper. */
#pragma once

#include "common/base/error.h"
#include "common/base/scn.h"

typedef enum {
    POLICY_SHIPPED, /* the home holds a synced copy */
    POLICY_MINED,   /* capture would not read it again after a restart */
    POLICY_APPLIED, /* and every consumer has released its changes */
    POLICY_COUNT,
} RetentionPolicy;

typedef struct {
    Scn scn;          /* the segment that holds this, and all later ones, are needed; 0 holds every log */
    char reason[256]; /* what holds it, to follow "held by": "capture, which has mined up to 0/5000028" */
} RetentionLimit;

/* A segment may go only if it is of this cluster, its timeline is this one or one of its ancestors, and it ends at or
 * before the policy's limit. Builds in progress and the home's newest backup are counted in every limit. */
typedef struct {
    uint64_t system_id; /* 0 before the first build, when every limit is 0 too */
    uint32_t segment_size;
    uint32_t timeline;
    Scn required; /* the first log to ask for; 0 before the first build */
    RetentionLimit limits[POLICY_COUNT];
    RetentionLimit own; /* for the home's own copies, which no backup or consumer holds */
} RetentionPositions;

/* From durable state alone, in any process but capture's own. It takes about a millisecond. */
MUST_CHECK bool retention_positions(const char *home, RetentionPositions *positions, Error *error);
