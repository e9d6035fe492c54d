#include "apply/kafka/client.h"

#include "common/base/log.h"
#include "common/base/text.h"

#include <stdio.h>
#include <syslog.h>

typedef struct {
    const char *name;
    const char *value;
} Property;

/* A section can override these. */
static const Property COMMON_DEFAULTS[] = {{"client.id", "placer"}, {"message.max.bytes", "33554432"}, {0}};
static const Property PRODUCER_DEFAULTS[] = {
    {"partitioner", "murmur2_random"}, /* as Java clients hash keys */
    {"compression.type", "lz4"},
    {"queue.buffering.max.kbytes", "32768"},
    {"linger.ms", "2"},
    {"isolation.level", "read_uncommitted"}, /* for asking where a partition really ends */
    {0},
};
/* And not these, by which the position is read. */
static const Property CONSUMER_NEEDS[] = {
    {"isolation.level", "read_committed"},
    {"enable.partition.eof", "true"},
    {"auto.offset.reset", "earliest"},
    {"fetch.wait.max.ms", "10"},
    {0},
};

/* NULL for any other setting. */
static const char *property_name(const Setting *setting)
{
    return text_starts_with(setting->key, PROPERTY_PREFIX) ? setting->key + strlen(PROPERTY_PREFIX) : NULL;
}

static bool is_secret(const Setting *setting)
{
    static const char *const WORDS[] = {"password", "secret", "key.pem", "passphrase", ".config", "kinit.cmd"};
    for (size_t i = 0; i < LENGTH_OF(WORDS) && property_name(setting); i++) {
        if (strstr(setting->key, WORDS[i]))
            return *setting->value != '\0';
    }
    return false;
}

static size_t secret_size_at(const Section *section, const char *text)
{
    size_t longest = 0;
    for (size_t i = 0; i < section->setting_count; i++) {
        const Setting *setting = &section->settings[i];
        if (is_secret(setting) && text_starts_with(text, setting->value) && strlen(setting->value) > longest)
            longest = strlen(setting->value);
    }
    return longest;
}

/* Valid until the buffer is freed. */
static const char *without_secrets(const Section *section, const char *text, Buffer *out)
{
    while (*text) {
        const size_t size = secret_size_at(section, text);
        buffer_add(out, size > 0 ? "***" : text, size > 0 ? 3 : 1);
        text += size > 0 ? size : 1;
    }
    return buffer_text(out);
}

/* librdkafka's own complaint repeats the value, and a mistyped name may hide that it is a secret. */
static bool set_section_properties(rd_kafka_conf_t *conf, const Section *section, Error *error)
{
    for (size_t i = 0; i < section->setting_count; i++) {
        const Setting *setting = &section->settings[i];
        const char *name = property_name(setting);
        char unused[256];
        const rd_kafka_conf_res_t result =
            name ? rd_kafka_conf_set(conf, name, setting->value, unused, sizeof unused) : RD_KAFKA_CONF_OK;
        if (result != RD_KAFKA_CONF_OK)
            return section_error(section, setting, error, "`kcat -X list` shows the properties and their values.",
                                 result == RD_KAFKA_CONF_UNKNOWN ? "librdkafka has no property \"%s\""
                                                                 : "librdkafka does not accept this value for \"%s\"",
                                 name);
    }
    return true;
}

bool client_check_properties(const Section *section, Error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    const bool valid = set_section_properties(conf, section, error);
    rd_kafka_conf_destroy(conf);
    return valid;
}

static void set_properties(rd_kafka_conf_t *conf, const Property *properties)
{
    for (; properties->name; properties++)
        rd_kafka_conf_set(conf, properties->name, properties->value, NULL, 0);
}

/* Runs on librdkafka's threads. Faults come by note_fault() too, so this passes on only what `debug` asked for. */
static void write_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    const Client *client = rd_kafka_opaque(handle);
    if (level < LOG_DEBUG)
        return;
    Buffer line = {0};
    log_info("librdkafka %s: %s", facility, without_secrets(client->settings->section, text, &line));
    buffer_free(&line);
}

static void note_fault(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    Client *client = context;
    (void)handle;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(client->last_fault, sizeof client->last_fault, "%s", reason);
}

static void note_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *context)
{
    Client *client = context;
    (void)handle;
    const bool purged =
        message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE || message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
    if (!message->err || purged || client->undelivered)
        return;
    client->undelivered = true;
    client_refused_message(client, message->err, rd_kafka_topic_name(message->rkt), message->len + message->key_len,
                           &client->delivery_error);
}

static bool configure(Client *client, rd_kafka_conf_t *conf, rd_kafka_type_t type, Error *error)
{
    const KafkaSettings *settings = client->settings;
    const char *brokers = section_text(settings->section, "brokers");
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, write_log);
    rd_kafka_conf_set_error_cb(conf, note_fault);
    set_properties(conf, (Property[]){{"bootstrap.servers", brokers}, {0}});
    set_properties(conf, COMMON_DEFAULTS);
    if (type == RD_KAFKA_PRODUCER) {
        rd_kafka_conf_set_dr_msg_cb(conf, note_delivery);
        set_properties(conf, PRODUCER_DEFAULTS);
        set_properties(conf, (Property[]){{"transactional.id", settings->position_topic}, {0}});
    }
    if (!set_section_properties(conf, settings->section, error))
        return false;
    if (type == RD_KAFKA_CONSUMER)
        set_properties(conf, CONSUMER_NEEDS);
    return true;
}

bool client_open(Client *client, const KafkaSettings *settings, rd_kafka_type_t type, Error *error)
{
    *client = (Client){.settings = settings};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char reason[512];
    const bool configured = configure(client, conf, type, error);
    if (configured && (client->handle = rd_kafka_new(type, conf, reason, sizeof reason)))
        return true;
    rd_kafka_conf_destroy(conf);
    Buffer text = {0};
    if (configured)
        section_error(settings->section, NULL, error, "Check the section's `producer.` settings.",
                      "cannot make a Kafka client: %s", without_secrets(settings->section, reason, &text));
    buffer_free(&text);
    return false;
}

void client_close(Client *client)
{
    if (client->handle)
        rd_kafka_destroy(client->handle);
    client->handle = NULL;
}

bool client_reach(Client *client, const char *topic, Cluster *cluster, Error *error)
{
    rd_kafka_topic_t *named = topic ? rd_kafka_topic_new(client->handle, topic, NULL) : NULL;
    const struct rd_kafka_metadata *metadata = NULL;
    const rd_kafka_resp_err_t code =
        rd_kafka_metadata(client->handle, 0, named, &metadata, client->settings->timeout_ms);
    if (named)
        rd_kafka_topic_destroy(named);
    if (code)
        return client_error(client, code, "reach the Kafka brokers", error);
    const int32_t controller = rd_kafka_controllerid(client->handle, 0);
    *cluster = (Cluster){.broker_count = metadata->broker_cnt};
    for (int i = 0; i < metadata->broker_cnt; i++)
        cluster->has_controller = cluster->has_controller || metadata->brokers[i].id == controller;
    rd_kafka_metadata_destroy(metadata);
    return true;
}

/* For the faults that wait on an operator. Any other may pass, and has none. */
static const char *remedy_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        return "Raise the topic's max.message.bytes (past 32 MB also producer.message.max.bytes and "
               "producer.queue.buffering.max.kbytes), or drop the large column with a transform.";
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
        return "Create the topic, or let the brokers create topics.";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return "Grant Write and Describe on the topics and the transactional id, and Read on the position topic.";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
        return "A compacted topic refuses an event with no key. Give the table a primary key, and exclude truncates.";
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
        return "Unless a transaction timed out, another placer has the same section name and topic_prefix: stop it.";
    default:
        return NULL;
    }
}

static bool explain(const Client *client, rd_kafka_resp_err_t code, const char *doing, const char *reason, Error *error)
{
    const Section *section = client->settings->section;
    const char *remedy = remedy_of(code);
    const bool with_fault = !remedy && *client->last_fault && !strstr(reason, client->last_fault);
    Buffer text = {0};
    without_secrets(section, reason, &text);
    if (with_fault) {
        buffer_add_text(&text, "; earlier: ");
        without_secrets(section, client->last_fault, &text);
    }
    error_set(error, remedy ? ERROR_FAILED : ERROR_TRANSIENT,
              with_fault ? "Check `brokers`, and the `producer.` settings for TLS and SASL." : remedy,
              "could not %s: %s", doing, buffer_text(&text));
    buffer_free(&text);
    return false;
}

/* A failed message is the cause of whatever fails after it. Polling brings in its report, and connections' faults. */
static bool blame(Client *client, rd_kafka_resp_err_t code, const char *doing, const char *reason, Error *error)
{
    rd_kafka_poll(client->handle, 0);
    if (client->undelivered) {
        *error = client->delivery_error;
        return false;
    }
    char fatal_reason[512];
    const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client->handle, fatal_reason, sizeof fatal_reason);
    return explain(client, fatal ? fatal : code, doing, fatal ? fatal_reason : reason, error);
}

bool client_error(Client *client, rd_kafka_resp_err_t code, const char *doing, Error *error)
{
    return blame(client, code, doing, rd_kafka_err2str(code), error);
}

bool client_fault(Client *client, rd_kafka_error_t *fault, const char *doing, Error *error)
{
    blame(client, rd_kafka_error_code(fault), doing, rd_kafka_error_string(fault), error);
    rd_kafka_error_destroy(fault);
    return false;
}

bool client_refused_message(Client *client, rd_kafka_resp_err_t code, const char *topic, size_t size, Error *error)
{
    char doing[320];
    snprintf(doing, sizeof doing, "send %s to topic \"%s\"", size_text(size).text, topic);
    return explain(client, code, doing, rd_kafka_err2str(code), error);
}
