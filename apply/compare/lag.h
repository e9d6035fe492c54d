/* Telling lag from difference. Apply is not stopped at the source's snapshot: it is waited for, and then a little past
 * it. The queue says which rows it wrote in between, and those are not judged. */
#pragma once

#include "apply/load/inventory.h"
#include "apply/postgres/books/books.h"
#include "common/base/map.h"
#include "common/queue/entry.h"

/* The apply's entry on the target. Fails if there is none, or if the section has no `source`. */
MUST_CHECK bool lag_read_progress(const ApplySettings *settings, PGconn *target, Progress *progress, Error *error);
/* Where lag_read_overtaken() starts. Call it before taking the snapshot. */
MUST_CHECK bool lag_find_start(const ApplySettings *settings, const Progress *progress, Scn *start, Error *error);

/* Waits until the target has every transaction that the snapshot has. *reached is false if no apply is running. */
MUST_CHECK bool lag_wait(const ApplySettings *settings, PGconn *target, const SourceSnapshot *snapshot, int64_t wait_ms,
                         bool *reached, Error *error);

/* Adds to the set a lag_key_hash() for each row changed by a transaction after `start` that the snapshot lacks, up to
 * and including `last`. */
MUST_CHECK bool lag_read_overtaken(const ApplySettings *settings, const Inventory *inventory, Scn start, Scn last,
                                   Map *keys, Error *error);
/* The last commit that the target has, as its open transaction sees it. */
MUST_CHECK bool lag_last_applied(const ApplySettings *settings, PGconn *target, Scn *last, Error *error);
uint64_t lag_key_hash(uint32_t table_oid, const Value *key, size_t size);
