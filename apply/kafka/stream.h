/* The worker of a [kafka] section: the queue, from the position in Kafka on. */
#pragma once

#include "apply/kafka/settings.h"

/* Returns on a stop request, at the consumer's `until`, or at the end of the queue once a drain is requested. */
MUST_CHECK bool kafka_stream(const KafkaSettings *settings, Error *error);
/* Takes the position out of Kafka. The events stay. */
MUST_CHECK bool kafka_forget(const KafkaSettings *settings, Error *error);
