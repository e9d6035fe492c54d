/* A home's latest status, and the rates of the last hour. */
#pragma once

#include "appliance/status/status.h"

typedef struct {
    const char *home;
    const Config *config;
    json_t *latest;
    int64_t latest_ms;
    json_t *sampled; /* the status that the next rates start from */
    json_t *history; /* an array of rates (rates.h), oldest first */
} Sampler;

void sampler_open(Sampler *sampler, const char *home, const Config *config);
void sampler_close(Sampler *sampler);
/* Borrowed until the next call. It is collected anew at most four times a second, however many ask. */
const json_t *sampler_status(Sampler *sampler);
/* Adds to the history, and returns the status that it used. */
const json_t *sampler_take(Sampler *sampler);
