/* [retention]: purges the home as it goes. */
#include "appliance/services/retention.h"

#include "appliance/service.h"
#include "common/base/memory.h"
#include "common/io/folder.h"
#include "common/json/tree.h"
#include "miner/retention/keeper.h"

#include <stdlib.h>

static const SettingSpec SETTINGS[] = {
    {.key = "keep", .type = SETTING_DURATION, .fallback = "72h"},
    {.key = "min_free", .type = SETTING_SIZE, .fallback = "1GB"},
    {.key = "max_hold", .type = SETTING_SIZE},
    {0},
};

static const SectionSpec SPEC = {.kind = "retention", .settings = SETTINGS};

RetentionSettings retention_settings(const Config *config)
{
    const Section *own = config_section(config, SPEC.kind, NULL);
    RetentionSettings settings = {
        .keep_ms = section_number(own, "keep"),
        .min_free = (uint64_t)section_number(own, "min_free"),
        .max_hold = (uint64_t)section_number(own, "max_hold"),
        .consumers = memory_zeroed(config->section_count, sizeof *settings.consumers),
    };
    for (const Section *section = config->sections; section < config->sections + config->section_count; section++) {
        const Service *service = service_of(section);
        if (service->role == SERVICE_CONSUMER)
            settings.consumers[settings.consumer_count++] = (ConsumerSettings){
                .name = section->name,
                .max_hold = (uint64_t)section_number(section, "max_hold"),
                .starts_at_oldest = !service->needs_instantiation,
            };
    }
    return settings;
}

static bool run(const ServiceContext *context, Error *error)
{
    const RetentionSettings settings = retention_settings(context->config);
    const bool done = keeper_work(context->home, &settings, error);
    free(settings.consumers);
    return done;
}

static bool describe(const ServiceContext *context, json_t *status, Error *error)
{
    uint64_t free_space;
    if (!folder_free_space(context->home, &free_space, error))
        return false;
    tree_set_int(status, "free_bytes", (int64_t)free_space);
    tree_set_int(status, "min_free_bytes", section_number(context->section, "min_free"));
    return true;
}

static const Service RETENTION = {.spec = &SPEC, .role = SERVICE_HELPER, .run = run, .describe = describe};
REGISTER_SERVICE(RETENTION);
