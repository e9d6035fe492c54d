/* Sends events in Kafka transactions, each of which ends with the position that it reaches. After a failure, only
 * producer_close() is allowed: the next producer finds out from the position what was committed. */
#pragma once

#include "apply/kafka/position.h"

typedef struct {
    Client client;
    Events *events;
    int64_t began_ms;   /* of the open transaction; 0 if there is none */
    uint64_t sent_size; /* of its values */
    int64_t longest_ms;
} Producer;

/* Fences any earlier producer of the section, and ends its transaction. The producer must not move. Call
 * producer_close() after a failure too. */
MUST_CHECK bool producer_open(Producer *producer, const KafkaSettings *settings, Error *error);
/* Aborts an open transaction. */
void producer_close(Producer *producer);

/* Opens a transaction if the entry gives an event and none is open. */
MUST_CHECK bool producer_add(Producer *producer, const Entry *entry, Error *error);
/* With NULL, takes the position away. */
MUST_CHECK bool producer_commit(Producer *producer, const KafkaPosition *position, Error *error);
/* Whether a transaction has been open for that long. */
bool producer_is_older(const Producer *producer, int64_t ms);
/* Whether it has reached the section's batch_size, or a good part of the brokers' time-out. */
bool producer_must_commit(const Producer *producer);
/* Lets librdkafka report, while nothing is being sent. */
void producer_idle(Producer *producer);
