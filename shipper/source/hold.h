/* hold_for: how far the named standbys have flushed. Nothing past that is shipped, so a failover to one of them strands
 * no commit that a target has. */
#pragma once

#include "shipper/settings.h"
#include "shipper/source/server.h"

typedef struct {
    const Settings *settings;
    Scn limit;    /* SCN_MAX without hold_for */
    Error reason; /* what holds the limit where it is */
    Server server;
    char standby_name[64];
    int64_t connected_at;
    int64_t due_at;
    int64_t pause_ms;
    bool refused;          /* set by hold_allows(), for its caller to clear */
    int64_t blocked_since; /* 0 unless something is waiting for the limit to move */
} Hold;

Hold hold_new(const Settings *settings);
/* Whether everything before scn may be shipped. If the limit is short of it, the source is asked again, though less and
 * less often while the limit stands still; due_at says when next. */
bool hold_allows(Hold *hold, Link *link, Scn scn);
/* Whether the standbys have been waited for so long that `reason` is worth showing. */
bool hold_is_stuck(const Hold *hold);
/* Call now and then: it ends the connection once that is a few seconds old. */
void hold_rest(Hold *hold);
void hold_free(Hold *hold);
