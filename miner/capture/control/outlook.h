/* Where capture stands, as any process but its own can tell from the home's durable state. */
#pragma once

#include "miner/capture/input/builds.h"
#include "miner/capture/input/survey.h"

typedef struct {
    CommitPoint point;
    StoredBuild *builds; /* of the home's cluster, by start */
    size_t build_count;

    /* Until capture has taken a build, these come from the first build that it will take. */
    LogIdentity identity;
    uint32_t timeline;
    Scn required;    /* where a restart reads from; 0 if there is nothing to mine */
    History history; /* of the timeline; empty if that has not arrived */
    Survey survey;   /* of the logs from `required` on */
} Outlook;

/* Release it with outlook_free(), after a failure too. */
MUST_CHECK bool outlook_take(const char *home, Outlook *outlook, Error *error);
void outlook_free(Outlook *outlook);
