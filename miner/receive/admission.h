/* The one way into logs/. The first copy of any name is kept: another is accepted only if it says the same. */
#pragma once

#include "common/wal/check.h"
#include "miner/receive/log_store.h"

/* Fails with ENOSPC while the home's disk has less than min_free. */
MUST_CHECK bool admission_check_room(const char *home, uint64_t min_free, Error *error);
/* Fails unless the home serves this cluster, or none yet. */
MUST_CHECK bool admission_check_cluster(const char *home, const char *log, uint64_t system_id, Error *error);

/* Runs a file's bytes through a check that has just been started. A fault in them is ERROR_CORRUPT. */
MUST_CHECK bool admission_check_file(const File *file, SegmentCheck *check, Error *error);
/* Pads, syncs and names a file that holds all that a closed check has taken. */
MUST_CHECK bool admission_store_segment(const char *home, const File *file, const SegmentCheck *check, Error *error);
MUST_CHECK bool admission_store_history(const char *home, uint32_t timeline, const void *text, size_t size,
                                        Error *error);

/* The length of a whole segment without the zeros at its end, and the CRC-32C of that much. */
MUST_CHECK bool admission_digest(const char *path, uint32_t *size, uint32_t *crc, Error *error);
