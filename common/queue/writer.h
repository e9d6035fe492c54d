/* The one writer of a home's queue: capture, or the receiving end of propagation.
 *
 * 1. Files are append-only, and each holds whole transactions with the definitions that they need.
 * 2. Readers go by the head (head.h), which moves only between transactions and may be ahead of the last sync.
 * 3. The owner stores the QueueEnd from queue_writer_sync() at its commit point. Opening cuts the queue back to it.
 * 4. After any failure only queue_writer_close() is allowed. */
#pragma once

#include "common/queue/encoder.h"
#include "common/queue/head.h"

typedef struct QueueWriter QueueWriter;

/* end is zeroed for a new queue. A second writer is refused. */
MUST_CHECK bool queue_writer_open(const char *home, const QueueEnd *end, QueueWriter **writer, Error *error);
void queue_writer_close(QueueWriter *writer); /* accepts NULL */

/* Add entries here. Readers see whole transactions as blocks fill. */
Encoder *queue_writer_encoder(QueueWriter *writer);
/* Between transactions: shows readers all that was added, and that nothing else committed before `through`. */
MUST_CHECK bool queue_writer_publish(QueueWriter *writer, Scn through, Error *error);
/* Publishes, and makes it durable. */
MUST_CHECK bool queue_writer_sync(QueueWriter *writer, Scn through, QueueEnd *end, Error *error);
/* Sets the head's hint, which readers see with the next block or publishing. */
void queue_writer_expect_more(QueueWriter *writer, bool more);
