/* A [kafka] section. */
#pragma once

#include "apply/debezium/events.h"
#include "common/rules/rule_set.h"

#define KAFKA_KIND "kafka"

extern const SectionSpec KAFKA_SECTION;

typedef struct {
    const char *home;
    const Section *section;
    const char *name;
    const char *database;
    RuleSet *rules;
    EventSettings events;
    int timeout_ms;
    uint64_t batch_size;
    char *position_topic; /* also the default transactional.id */
} KafkaSettings;

/* Borrows home and section. Call kafka_settings_free() after a failure too. */
MUST_CHECK bool kafka_settings_load(const char *home, const Section *section, KafkaSettings *settings, Error *error);
void kafka_settings_free(KafkaSettings *settings);
