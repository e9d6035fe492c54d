/* `placer instantiate` of a [kafka] section: the source's rows as reads, from one snapshot. */
#pragma once

#include "apply/kafka/settings.h"

typedef struct {
    const RuleSet *only; /* narrows the section's tables; NULL for all */
    bool reload;         /* a truncate comes first, and replaces the changes that have not been sent */
} KafkaLoadRequest;

MUST_CHECK bool kafka_load(const KafkaSettings *settings, const KafkaLoadRequest *request, Error *error);
