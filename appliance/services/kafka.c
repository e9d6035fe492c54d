#include "appliance/service.h"
#include "apply/kafka/client.h"
#include "apply/kafka/load.h"
#include "apply/kafka/stream.h"
#include "common/rules/upstream.h"

typedef bool KafkaWork(const KafkaSettings *settings, Error *error);

static bool with_settings(const ServiceContext *context, KafkaWork *work, Error *error)
{
    KafkaSettings settings;
    const bool done = kafka_settings_load(context->home, context->section, &settings, error) && work(&settings, error);
    kafka_settings_free(&settings);
    return done;
}

static bool run_kafka(const ServiceContext *context, Error *error)
{
    return with_settings(context, kafka_stream, error);
}

static bool remove_kafka(const ServiceContext *context, Error *error)
{
    return with_settings(context, kafka_forget, error);
}

static bool read_request(const Arguments *arguments, RuleSet *only, KafkaLoadRequest *request, Error *error)
{
    if (arguments_flag(arguments, "no-copy") || arguments_value(arguments, "at"))
        return error_set(error, ERROR_CONFIG, "To send no first rows, just start `placer run`.",
                         "--no-copy and --at do not apply to a [kafka] section");
    request->reload = arguments_flag(arguments, "reload");
    const char *pattern;
    for (size_t i = 0; (pattern = arguments_value_at(arguments, "table", i)); i++) {
        request->only = only;
        if (!rule_set_add(only, RULE_INCLUDE, pattern, "--table", error))
            return false;
    }
    return true;
}

static bool instantiate_kafka(const ServiceContext *context, const Arguments *arguments, Error *error)
{
    KafkaSettings settings;
    KafkaLoadRequest request = {0};
    RuleSet *only = rule_set_new();
    const bool done = kafka_settings_load(context->home, context->section, &settings, error) &&
                      upstream_attach(context->home, context->config, settings.name, settings.rules, error) &&
                      read_request(arguments, only, &request, error) && kafka_load(&settings, &request, error);
    rule_set_free(only);
    kafka_settings_free(&settings);
    return done;
}

/* A consumer's handle, since a transactional producer could disturb the worker. */
static void examine_kafka(const ServiceContext *context, Findings *findings)
{
    const WorkerName subject = worker_name(context->section, ' ');
    KafkaSettings settings;
    Client client = {0};
    Error error;
    Cluster cluster;
    if (kafka_settings_load(context->home, context->section, &settings, &error) &&
        client_open(&client, &settings, RD_KAFKA_CONSUMER, &error) && client_reach(&client, NULL, &cluster, &error))
        findings_add(findings, FINDING_OK, subject.text, NULL, "the cluster answers, with %d broker%s",
                     cluster.broker_count, cluster.broker_count == 1 ? "" : "s");
    else
        findings_add_error(findings, subject.text, &error);
    client_close(&client);
    kafka_settings_free(&settings);
}

static const Service KAFKA = {
    .spec = &KAFKA_SECTION,
    .role = SERVICE_CONSUMER,
    .run = run_kafka,
    .remove = remove_kafka,
    .instantiate = instantiate_kafka,
    .examine = examine_kafka,
};
REGISTER_SERVICE(KAFKA);
