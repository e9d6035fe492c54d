/* A section's position as Kafka holds it: the last committed message in partition 0 of its position topic.
 *
 *   {"format_version": 1, "system_id": "7301…", "timeline": 1, "scn": "0/3000100",
 *    "open_scn": "0/5000000", "open_from": "0/4000028"}     both null, unless a long transaction is partly sent */
#pragma once

#include "apply/kafka/client.h"
#include "common/home/consumer.h"

typedef struct {
    bool exists;
    Position done; /* the last transaction that was sent whole */
    Scn open_scn;  /* the commit SCN of one that was sent in part, */
    Scn open_from; /* up to its first change at or past this SCN */
} KafkaPosition;

void position_encode(const KafkaPosition *position, Buffer *out);

/* Makes the position topic, compacted, if it is missing. Fails if no broker answers. */
MUST_CHECK bool position_prepare_topic(Client *producer, Error *error);
/* Only after earlier producers have been fenced. *expired says that the topic once held messages and now has none. */
MUST_CHECK bool position_fetch(Client *producer, KafkaPosition *position, bool *expired, Error *error);
