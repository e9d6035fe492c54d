/* Finds the records in a log and checks them. It knows framing and checksums, not meaning, and opens no file. */
#pragma once

#include "miner/wal/record.h"
#include "miner/wal/source.h"

typedef struct WalReader WalReader;

typedef struct {
    Scn next;     /* where the next record starts, or the start of its page */
    Scn previous; /* where the last one started; 0 if that is not known */
} WalPosition;

/* The bytes that failed a check lie between first and last. */
typedef struct {
    uint32_t timeline;
    Scn first;
    Scn last;
} WalDamage;

/* The segment size must be a power of two, and at least a page. */
WalReader *wal_reader_new(const LogSource *source, const LogIdentity *identity);
void wal_reader_free(WalReader *reader); /* accepts NULL */

/* Also forgets whatever was read ahead. */
void wal_reader_seek(WalReader *reader, WalPosition position);
WalPosition wal_reader_position(const WalReader *reader);
/* Where the next record's first byte is, past any page header. */
Scn wal_reader_next_start(const WalReader *reader);

/* *record is borrowed until the next call. It is NULL if the log does not hold the whole next record yet; call again
 * when it may. Bytes that fail a check are the end of a live file, and ERROR_CORRUPT in a finished one. */
MUST_CHECK bool wal_reader_next(WalReader *reader, const WalRecord **record, Error *error);
/* After a NULL record: the first byte that was missing. */
Scn wal_reader_wanted(const WalReader *reader);
/* After a failure: NULL unless the log's own bytes were the cause. */
const WalDamage *wal_reader_damage(const WalReader *reader);
