/* What `placer-ship doctor` looks at. A server that was not reached is zeroed, and checks that need it are left out. */
#pragma once

#include "common/cli/findings.h"
#include "shipper/settings.h"
#include "shipper/source/server.h"

/* host.c */
void check_agent(const Settings *settings, Findings *findings);
void check_mining_host(const Settings *settings, const ServerState *server, Findings *findings);
/* source.c */
void check_source(const Settings *settings, ServerState *state, Findings *findings);
/* expiry.c. The second makes the check if restore_command does not show the tool. */
void check_expiry(const Settings *settings, Findings *findings);
void check_archiver_expiry(const Settings *settings, const char *archive_command, Findings *findings);
/* archive.c */
void check_archive(const Settings *settings, const ServerState *server, Findings *findings);
