#include "apply/kafka/producer.h"

#include "common/base/text.h"

enum {
    FULL_QUEUE_WAIT_MS = 50,
    ABORT_WAIT_MS = 2000,
    UNTIL_TRANSACTION_EXPIRES = -1,
    SHARE_OF_TIMEOUT = 6,
};

static bool begin(Producer *producer, Error *error)
{
    if (producer->began_ms)
        return true;
    rd_kafka_error_t *fault = rd_kafka_begin_transaction(producer->client.handle);
    if (fault)
        return client_fault(&producer->client, fault, "begin a Kafka transaction", error);
    producer->began_ms = clock_ms();
    producer->sent_size = 0;
    *producer->client.last_fault = '\0';
    return true;
}

static rd_kafka_resp_err_t enqueue(rd_kafka_t *handle, const Event *event, int32_t partition)
{
    static const Buffer NONE = {0};
    const Buffer *key = event->key ? event->key : &NONE, *value = event->value ? event->value : &NONE;
    rd_kafka_vu_t parts[6] = {
        {RD_KAFKA_VTYPE_TOPIC, .u.cstr = event->topic},
        {RD_KAFKA_VTYPE_PARTITION, .u.i32 = partition},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {key->data, key->size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {value->data, value->size}},
    };
    size_t count = LENGTH_OF(parts) - 1;
    if (event->header)
        parts[count++] = (rd_kafka_vu_t){RD_KAFKA_VTYPE_HEADER, .u.header = {event->header, event->other_key->data,
                                                                             (ssize_t)event->other_key->size}};
    rd_kafka_error_t *fault = rd_kafka_produceva(handle, parts, count);
    const rd_kafka_resp_err_t code = rd_kafka_error_code(fault);
    rd_kafka_error_destroy(fault);
    return code;
}

static bool send_to(Producer *producer, const Event *event, int32_t partition, Error *error)
{
    Client *client = &producer->client;
    if (!begin(producer, error))
        return false;
    rd_kafka_resp_err_t code;
    while ((code = enqueue(client->handle, event, partition)) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        if (rd_kafka_outq_len(client->handle) == 0) {
            code = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
            break;
        }
        rd_kafka_poll(client->handle, FULL_QUEUE_WAIT_MS);
    }
    const size_t size = event->value ? event->value->size : 0;
    producer->sent_size += size;
    if (code == RD_KAFKA_RESP_ERR__STATE || code == RD_KAFKA_RESP_ERR__FATAL)
        return client_error(client, code, "go on with the Kafka transaction", error);
    return !code || client_refused_message(client, code, event->topic, size, error);
}

/* Events with no key all go to one partition, which keeps them in order. */
static bool send_event(void *context, const Event *event, Error *error)
{
    return send_to(context, event, event->key ? RD_KAFKA_PARTITION_UA : 0, error);
}

static int64_t transaction_timeout_ms(rd_kafka_t *handle)
{
    char text[32] = "";
    size_t size = sizeof text;
    uint64_t timeout_ms = 0;
    rd_kafka_conf_get(rd_kafka_conf(handle), "transaction.timeout.ms", text, &size);
    text_parse_u64(text, &timeout_ms);
    return (int64_t)timeout_ms;
}

bool producer_open(Producer *producer, const KafkaSettings *settings, Error *error)
{
    *producer = (Producer){.events = events_new(&settings->events, send_event, producer)};
    Client *client = &producer->client;
    if (!client_open(client, settings, RD_KAFKA_PRODUCER, error) || !position_prepare_topic(client, error))
        return false;
    producer->longest_ms = transaction_timeout_ms(client->handle) / SHARE_OF_TIMEOUT;
    rd_kafka_error_t *fault = rd_kafka_init_transactions(client->handle, settings->timeout_ms);
    return !fault || client_fault(client, fault, "start Kafka transactions", error);
}

void producer_close(Producer *producer)
{
    /* Readers would otherwise wait for the transaction to expire. If this fails, the next producer ends it. */
    if (producer->began_ms)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(producer->client.handle, ABORT_WAIT_MS));
    client_close(&producer->client);
    events_free(producer->events);
    *producer = (Producer){0};
}

bool producer_add(Producer *producer, const Entry *entry, Error *error)
{
    return events_add(producer->events, entry, error);
}

static bool send_position(Producer *producer, const KafkaPosition *position, Error *error)
{
    const KafkaSettings *settings = producer->client.settings;
    Buffer key = {0}, value = {0};
    buffer_add_text(&key, settings->name);
    if (position)
        position_encode(position, &value);
    const bool sent = send_to(producer, &(Event){settings->position_topic, &key, .value = &value}, 0, error);
    buffer_free(&key);
    buffer_free(&value);
    return sent;
}

/* The position follows only once every event is stored, so that it is safe even for one who reads it uncommitted. */
bool producer_commit(Producer *producer, const KafkaPosition *position, Error *error)
{
    Client *client = &producer->client;
    const rd_kafka_resp_err_t code = rd_kafka_flush(client->handle, UNTIL_TRANSACTION_EXPIRES);
    if (code || client->undelivered)
        return client_error(client, code, "send to Kafka", error);
    if (!send_position(producer, position, error))
        return false;
    rd_kafka_error_t *fault = rd_kafka_commit_transaction(client->handle, UNTIL_TRANSACTION_EXPIRES);
    if (fault)
        return client_fault(client, fault, "commit the Kafka transaction", error);
    producer->began_ms = 0;
    return true;
}

bool producer_is_older(const Producer *producer, int64_t ms)
{
    return producer->began_ms && clock_ms() - producer->began_ms >= ms;
}

bool producer_must_commit(const Producer *producer)
{
    return producer->began_ms && (producer->sent_size >= producer->client.settings->batch_size ||
                                  producer_is_older(producer, producer->longest_ms));
}

void producer_idle(Producer *producer)
{
    rd_kafka_poll(producer->client.handle, 0);
}
