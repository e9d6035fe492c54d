/* Which of a cluster's agents ships. Its receiver holds the lock "receive", and incoming/leader.json says who that is.
 * A receiver with a better claim writes its own name there and waits for the lock; the leader sees that, and ends. */
#pragma once

#include "common/io/file.h"
#include "common/io/watch.h"
#include "common/wire/news.h"

/* Set the first three members; the rest start as zeros. */
typedef struct {
    const char *home;
    char sender[256];
    char name[128];
    int64_t rank;
    File lock;
    Watch *watch;
    Scn leader_scn; /* where the leader's server was when this agent's got ahead of it */
    int64_t ahead_since;
} Leadership;

/* Leads afterwards if nobody did, or the same sender's older connection, or an agent with a lower rank. One with a
 * negative rank leads only if nobody else does, so that its problem shows. */
MUST_CHECK bool leadership_claim(Leadership *leadership, const AgentNews *news, int64_t rank, Error *error);
bool leadership_is_held(const Leadership *leadership);
/* The name of the agent that leads, or "". */
void leadership_leader(const char *home, char *name, size_t size);
/* Readable when leadership_check() is due; -1 if that is never. */
int leadership_descriptor(const Leadership *leadership);
/* Fails if another connection is waiting to take over. */
MUST_CHECK bool leadership_check(Leadership *leadership, Error *error);
void leadership_release(Leadership *leadership);
