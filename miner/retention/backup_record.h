/* A home's note of its newest backup, in backup.json. A restore mines again from the backup's position, so the source
 * must keep its logs from there on. */
#pragma once

#include "common/io/file.h"
#include "common/json/tree.h"

typedef struct {
    Timestamp time; /* 0 if there is no backup */
    Path folder;
    uint64_t system_id;
    Scn scn; /* its required checkpoint; 0 if it had nothing to mine */
} BackupRecord;

MUST_CHECK bool backup_record_load(const char *home, BackupRecord *record, Error *error);
MUST_CHECK bool backup_record_save(const char *home, const BackupRecord *record, Error *error);
MUST_CHECK bool backup_record_forget(const char *home, Error *error);
/* The SCN from which it holds that cluster's logs, or SCN_MAX. */
Scn backup_record_hold(const BackupRecord *record, uint64_t system_id);
