#include "appliance/monitor/sampler.h"

#include "appliance/context.h"
#include "appliance/status/rates.h"

enum {
    FRESH_MS = 250,
    HISTORY_SAMPLES = 720,
};

void sampler_open(Sampler *sampler, const char *home, const Config *config)
{
    *sampler = (Sampler){.home = home, .config = config, .history = json_array()};
}

void sampler_close(Sampler *sampler)
{
    json_decref(sampler->latest);
    json_decref(sampler->sampled);
    json_decref(sampler->history);
}

/* By placer.conf as it is now, like `status`, and not as `placer run` last read it. */
static json_t *collect(const Sampler *sampler)
{
    Config *present;
    Error unreadable;
    const Config *config = home_survey_config(sampler->home, &present, &unreadable) ? present : sampler->config;
    const LagLimits limits = status_lag_limits(config);
    json_t *status = status_collect(sampler->home, config, &limits);
    config_free(present);
    return status;
}

const json_t *sampler_status(Sampler *sampler)
{
    if (!sampler->latest || clock_ms() - sampler->latest_ms >= FRESH_MS) {
        json_decref(sampler->latest);
        sampler->latest = collect(sampler);
        sampler->latest_ms = clock_ms();
    }
    return sampler->latest;
}

const json_t *sampler_take(Sampler *sampler)
{
    const json_t *status = sampler_status(sampler);
    if (sampler->sampled && sampler->sampled != status)
        json_array_append_new(sampler->history, rates_between(sampler->sampled, status));
    if (json_array_size(sampler->history) > HISTORY_SAMPLES)
        json_array_remove(sampler->history, 0);
    json_decref(sampler->sampled);
    sampler->sampled = json_incref(sampler->latest);
    return status;
}
