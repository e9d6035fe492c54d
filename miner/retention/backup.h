/* A consistent copy of a home, and a new home from one.
 *
 * A backup is laid out as a home, without its locks, reports and restart points, and with only the logs that capture
 * has yet to mine. Its backup.json (backup_record.h) is written last, so a folder without one is no backup. */
#pragma once

#include "miner/retention/backup_record.h"

/* Works while the home runs. The folder must be new or empty, and the home sound. On success it is the home's newest
 * backup. */
MUST_CHECK bool backup_take(const char *home, const char *folder, BackupRecord *record, Error *error);
/* Removes the links that a killed backup left in the home. Hold the purge lock. */
MUST_CHECK bool backup_clear_leftovers(const char *home, Error *error);
/* The home must be new, or hold nothing but what `placer init` made. */
MUST_CHECK bool backup_restore(const char *folder, const char *home, BackupRecord *record, Error *error);
