/* Changes as Debezium's events, in the JSON that Kafka Connect's JsonConverter writes. docs/kafka.md has the format. */
#pragma once

#include "apply/debezium/field.h"

#define TOPIC_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

typedef struct {
    const char *prefix; /* of topics; NULL for each change's database */
    bool schemas;       /* wrap keys and values as {"schema", "payload"} */
    bool tombstones;
    DecimalMode decimals;
} EventSettings;

/* Borrowed for the call. */
typedef struct {
    const char *topic;
    const Buffer *key;       /* NULL if the table has none */
    const Buffer *value;     /* NULL for a tombstone */
    const char *header;      /* NULL unless a key was changed */
    const Buffer *other_key; /* that header's value */
} Event;

typedef bool EventSink(void *context, const Event *event, Error *error);

typedef struct Events Events;

NEVER_NULL Events *events_new(const EventSettings *settings, EventSink *sink, void *context);
void events_free(Events *events); /* accepts NULL */

/* Takes whole transactions. DDL, sequences and marks give no events. ENTRY_RELOAD gives a read. */
MUST_CHECK bool events_add(Events *events, const Entry *entry, Error *error);
