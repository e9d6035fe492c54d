/* Reads a home's queue, from any process and beside its writer. A transaction that it begins is already whole. */
#pragma once

#include "common/queue/entry.h"

typedef struct QueueReader QueueReader;

/* Starts with the first transaction that committed after `after`. If transactions after that position have been purged,
 * reading fails with ERROR_FAILED: 0 is before everything, and queue_find_start() gives the oldest position kept. A
 * position past the queue's end is waited for. */
MUST_CHECK bool queue_reader_open(const char *home, Scn after, QueueReader **reader, Error *error);
void queue_reader_close(QueueReader *reader); /* accepts NULL */

/* *entry is NULL at the end of the queue, which is always between transactions. If capture restarts and takes back a
 * transaction that is being read, this waits a while for it, and then fails with ERROR_TRANSIENT: drop that transaction
 * and seek. */
MUST_CHECK bool queue_reader_next(QueueReader *reader, const Entry **entry, Error *error);
/* Goes back or forward, as when opening. It reads one file from its start, so it takes a few milliseconds. */
void queue_reader_seek(QueueReader *reader, Scn after);
/* After the end was reached: every transaction that committed before this SCN has been returned. */
Scn queue_reader_through(const QueueReader *reader);
/* After the end was reached: the QueueHead's hint. */
bool queue_reader_is_growing(const QueueReader *reader);
/* Changes when the reader finds that the writer was restarted, and so may have cut the queue back. */
uint64_t queue_reader_generation(const QueueReader *reader);
/* After the end was reached: returns when there may be more, on a signal, or after timeout_ms. */
void queue_reader_wait(QueueReader *reader, int64_t timeout_ms);
