/* A [kafka] section. */
#pragma once

#include "apply/debezium/events.h"
#include "apply/feed/binding.h"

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

static inline Binding kafka_binding(const KafkaSettings *settings)
{
    return (Binding){settings->home, settings->name, settings->rules};
}

/* Borrows home and section. Call kafka_settings_free() after a failure too. */
MUST_CHECK bool kafka_settings_load(const char *home, const Section *section, KafkaSettings *settings, Error *error);
void kafka_settings_free(KafkaSettings *settings);
