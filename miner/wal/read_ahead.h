/* Reads and checks records on a thread of its own, as far as the log goes without trouble. It reports no end and no
 * fault: the caller's own reader then goes on from the same place, and meets that for itself. */
#pragma once

#include "miner/wal/reader.h"

typedef struct ReadAhead ReadAhead;

/* The thread has the source to itself until read_ahead_stop(). NULL if no thread could be started. */
ReadAhead *read_ahead_start(const LogSource *source, const LogIdentity *identity, WalPosition position);
/* Gives the next record, borrowed until the next call, and the position after it. NULL when there are no more.
 * An index's record comes as a bare header. */
const WalRecord *read_ahead_next(ReadAhead *ahead, WalPosition *position);
void read_ahead_stop(ReadAhead *ahead); /* accepts NULL */
