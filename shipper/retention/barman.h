/* Deletes a Barman server's old backups, as far as capture has released the logs that go with them. */
#pragma once

#include "shipper/retention/tool.h"

/* Keeps expiry->backups good backups, and those that can recover to any time within window_ms; either may be 0. config
 * may be NULL. Returns the exit code. */
int barman_expire(Expiry *expiry, const char *server, const char *config, int64_t window_ms, Error *error);
