/* What a plain base backup says of itself, in backup_label and pg_control. */
#pragma once

#include "miner/wal/source.h"

typedef struct {
    LogIdentity identity;
    uint32_t timeline;
    Scn start;
    Scn end; /* of a backup from a standby; a primary's is in the log, so this is 0 */
} BaseBackup;

/* Refuses, by name, a server that placer cannot mine. */
MUST_CHECK bool base_backup_read(const char *folder, BaseBackup *backup, Error *error);
