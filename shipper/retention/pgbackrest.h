/* Runs pgBackRest's `expire` once capture has released the logs that it would delete. */
#pragma once

#include "shipper/retention/tool.h"

/* clang-format off */
#define PGBACKREST_REMEDY "Set expire-auto=n under [global] in pgbackrest.conf, and run " \
    "`placer-ship retention pgbackrest STANZA` after each backup."
/* clang-format on */

/* config may be NULL, and repository 0 for all. Returns the exit code. */
int pgbackrest_expire(Expiry *expiry, const char *stanza, const char *config, uint64_t repository, Error *error);

/* These go by the settings that the tool's words lead it to. */
MUST_CHECK bool pgbackrest_expires_by_itself(const NameList *tool, bool *expires, Error *error);
/* If so, backups run there, under that host's settings. */
MUST_CHECK bool pgbackrest_has_repository_host(const NameList *tool, bool *has_host, Error *error);
