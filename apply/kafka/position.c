#include "apply/kafka/position.h"

#include "common/base/signals.h"
#include "common/json/document.h"
#include "common/json/print.h"

enum {
    POSITION_FORMAT_VERSION = 1,
    FIRST_WINDOW = 16, /* offsets; commit markers and aborted messages take some too */
    BROKERS_DEFAULT = -1,
    RETRY_MS = 200,
};

typedef struct {
    Client client;
    rd_kafka_topic_t *topic;
    int64_t end; /* the offset after the last message */
    bool found;
    KafkaPosition *position;
} Search;

static const char READING[] = "read the position from Kafka";

void position_encode(const KafkaPosition *position, Buffer *out)
{
    json_t *tree = json_object();
    tree_set_int(tree, "format_version", POSITION_FORMAT_VERSION);
    tree_set_u64(tree, "system_id", position->done.system_id);
    tree_set_int(tree, "timeline", position->done.timeline);
    tree_set_scn(tree, "scn", position->done.scn);
    tree_set_scn(tree, "open_scn", position->open_scn);
    tree_set_scn(tree, "open_from", position->open_from);
    json_add_tree(out, tree, false);
    json_decref(tree);
}

/* A tombstone, which `placer remove` leaves, is no position. */
static bool decode(const rd_kafka_message_t *message, KafkaPosition *position, Error *error)
{
    json_t *tree = message->payload ? json_loadb(message->payload, message->len, 0, NULL) : NULL;
    const int64_t version = tree_int(tree, "format_version");
    *position = (KafkaPosition){
        .exists = tree != NULL,
        .done = {tree_u64(tree, "system_id"), (uint32_t)tree_int(tree, "timeline"), tree_scn(tree, "scn")},
        .open_scn = tree_scn(tree, "open_scn"),
        .open_from = tree_scn(tree, "open_from"),
    };
    json_decref(tree);
    if (version > POSITION_FORMAT_VERSION)
        return format_too_new(error, "the position in Kafka", version, POSITION_FORMAT_VERSION);
    return version > 0 || !message->payload ||
           error_set(error, ERROR_CORRUPT, "Only placer may write there. Run `placer instantiate NAME --reload`.",
                     "the last message of topic \"%s\" is not a position", rd_kafka_topic_name(message->rkt));
}

/* If this is not allowed, the brokers may still create the topic on first use. */
static void ask_for_topic(Client *producer)
{
    const KafkaSettings *settings = producer->settings;
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(settings->position_topic, 1, BROKERS_DEFAULT, NULL, 0);
    rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "compact");
    rd_kafka_queue_t *queue = rd_kafka_queue_new(producer->handle);
    rd_kafka_CreateTopics(producer->handle, &topic, 1, NULL, queue);
    rd_kafka_event_destroy(rd_kafka_queue_poll(queue, settings->timeout_ms));
    rd_kafka_queue_destroy(queue);
    rd_kafka_NewTopic_destroy(topic);
}

bool position_prepare_topic(Client *producer, Error *error)
{
    /* Naming the topic any earlier would let the brokers create it, without compaction. */
    Cluster cluster;
    if (!client_reach(producer, NULL, &cluster, error))
        return false;
    if (cluster.has_controller)
        ask_for_topic(producer);
    return client_reach(producer, producer->settings->position_topic, &cluster, error);
}

/* Keeps the last message. The end that a read_committed consumer sees lags while a transaction is being closed, so it
 * counts only once it has reached the partition's own. */
static bool read_to_end(Search *search, rd_kafka_message_t **last, Error *error)
{
    for (;;) {
        rd_kafka_message_t *message = rd_kafka_consume(search->topic, 0, search->client.settings->timeout_ms);
        if (!message)
            return client_error(&search->client, RD_KAFKA_RESP_ERR__TIMED_OUT, READING, error);
        const rd_kafka_resp_err_t code = message->err;
        const bool at_end = code == RD_KAFKA_RESP_ERR__PARTITION_EOF && message->offset >= search->end;
        rd_kafka_message_t *dropped = code ? message : *last;
        *last = code ? *last : message;
        if (dropped)
            rd_kafka_message_destroy(dropped);
        if (at_end)
            return true;
        if (code && code != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            return client_error(&search->client, code, READING, error);
    }
}

static bool search_from(Search *search, int64_t offset, Error *error)
{
    if (rd_kafka_consume_start(search->topic, 0, offset) != 0)
        return client_error(&search->client, rd_kafka_last_error(), READING, error);
    rd_kafka_message_t *last = NULL;
    const bool read = read_to_end(search, &last, error) && (!last || decode(last, search->position, error));
    search->found = last != NULL;
    if (last)
        rd_kafka_message_destroy(last);
    rd_kafka_consume_stop(search->topic, 0);
    return read;
}

/* The producer asks, since a read_committed consumer would be told the lagging end. A topic that was just made may
 * have no leader yet. */
static bool find_ends(Client *producer, int64_t *start, int64_t *end, Error *error)
{
    const KafkaSettings *settings = producer->settings;
    const int64_t deadline = clock_ms() + settings->timeout_ms;
    rd_kafka_resp_err_t code;
    do {
        code = rd_kafka_query_watermark_offsets(producer->handle, settings->position_topic, 0, start, end,
                                                settings->timeout_ms);
    } while (code && clock_ms() < deadline && signals_sleep(RETRY_MS));
    if (!code)
        return true;
    client_error(producer, code, READING, error);
    return error_prefix(error, "topic \"%s\"", settings->position_topic);
}

static bool search_backwards(Search *search, Client *producer, bool *expired, Error *error)
{
    int64_t start = 0;
    if (!find_ends(producer, &start, &search->end, error))
        return false;
    for (int64_t from = search->end, window = FIRST_WINDOW; from > start && !search->found; window *= 8) {
        from = search->end - start > window ? search->end - window : start;
        if (!search_from(search, from, error))
            return false;
    }
    *expired = !search->found && start > 0;
    return true;
}

bool position_fetch(Client *producer, KafkaPosition *position, bool *expired, Error *error)
{
    const KafkaSettings *settings = producer->settings;
    *position = (KafkaPosition){0};
    Search search = {.position = position};
    bool fetched = client_open(&search.client, settings, RD_KAFKA_CONSUMER, error);
    if (fetched) {
        search.topic = rd_kafka_topic_new(search.client.handle, settings->position_topic, NULL);
        fetched = search.topic ? search_backwards(&search, producer, expired, error)
                               : client_error(&search.client, rd_kafka_last_error(), READING, error);
    }
    if (search.topic)
        rd_kafka_topic_destroy(search.topic);
    client_close(&search.client);
    return fetched;
}
