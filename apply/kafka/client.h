/* A librdkafka handle with a section's properties, and its faults as placer's errors, with secrets taken out. */
#pragma once

#include "apply/kafka/settings.h"

#include <librdkafka/rdkafka.h>

#define PROPERTY_PREFIX "producer."

typedef struct {
    const KafkaSettings *settings;
    rd_kafka_t *handle;
    char last_fault[512]; /* what librdkafka last said of a connection */
    bool undelivered;     /* a message has failed, for this reason: */
    Error delivery_error;
} Client;

typedef struct {
    int broker_count;
    bool has_controller; /* without one, a request for a new topic would only time out */
} Cluster;

MUST_CHECK bool client_check_properties(const Section *section, Error *error);

/* The client must not move. Call client_close() after a failure too. */
MUST_CHECK bool client_open(Client *client, const KafkaSettings *settings, rd_kafka_type_t type, Error *error);
void client_close(Client *client);
/* Waits for a broker's answer. If topic is not NULL, they may create it. */
MUST_CHECK bool client_reach(Client *client, const char *topic, Cluster *cluster, Error *error);

/* These return false. doing follows "could not". The second frees the fault. */
bool client_error(Client *client, rd_kafka_resp_err_t code, const char *doing, Error *error);
bool client_fault(Client *client, rd_kafka_error_t *fault, const char *doing, Error *error);
bool client_refused_message(Client *client, rd_kafka_resp_err_t code, const char *topic, size_t size, Error *error);
