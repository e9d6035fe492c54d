/* The shipping agent. */
#pragma once

#include "shipper/settings.h"

typedef enum {
    AGENT_ONCE,     /* ships what exists; fails if anything is missing or refused */
    AGENT_STARTING, /* goes on through any failure, but a wrong key at the first try */
    AGENT_RELOADED, /* goes on through any failure */
} AgentMode;

/* Unless once, it returns true on a stop request or on SIGHUP. */
MUST_CHECK bool agent_run(const Settings *settings, AgentMode mode, Error *error);
