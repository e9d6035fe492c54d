/* The agent's judgement of the archive folder, for commands that look once. */
#pragma once

#include "shipper/settings.h"
#include "shipper/source/server.h"

/* Fails if it cannot be listed, or has no log that can be read. A server that was not reached is zeroed. */
MUST_CHECK bool folder_check(const Settings *settings, const ServerState *server, Error *error);
