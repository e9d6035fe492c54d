/* What placer.conf says about keeping a home's files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    uint64_t max_hold;     /* 0 for the common one */
    bool starts_at_oldest; /* so it holds the whole queue until it has a record */
} ConsumerSettings;

typedef struct {
    int64_t keep_ms;
    uint64_t min_free;
    uint64_t max_hold; /* for a consumer with none of its own; 0 for no limit */
    ConsumerSettings *consumers;
    size_t consumer_count;
} RetentionSettings;
