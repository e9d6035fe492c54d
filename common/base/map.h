/* A hash map from 64-bit keys to pointers that are not NULL. A zeroed Map is empty and valid. It owns no values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    void *value;
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t capacity;
    size_t count;
} Map;

static inline uint64_t map_mix(uint64_t value)
{
    const __uint128_t product = (__uint128_t)value * UINT64_C(0x9E3779B97F4A7C15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The key's slot, or the empty one where it would go. */
static inline size_t map_find_slot(const Map *map, uint64_t key)
{
    const size_t mask = map->capacity - 1;
    size_t at = map_mix(key) & mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & mask;
    return at;
}

/* Inline, since each change takes several look-ups on its way. */
static inline void *map_get(const Map *map, uint64_t key)
{
    return map->count ? map->slots[map_find_slot(map, key)].value : NULL;
}

static inline void map_prefetch(const Map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->slots[map_mix(key) & (map->capacity - 1)]);
}

/* These two return the key's earlier value, or NULL. */
void *map_put(Map *map, uint64_t key, void *value);
void *map_remove(Map *map, uint64_t key);
/* for (size_t at = 0; (slot = map_next(map, &at));) visits every slot, in no order. Do not add or remove meanwhile. */
const MapSlot *map_next(const Map *map, size_t *at);
void map_clear(Map *map);
/* free_value may be NULL. */
void map_free(Map *map, void (*free_value)(void *));

/* For a map of numbers, none of them 0. A cast to uintptr_t gives one back. */
static inline void *map_value_of(uintptr_t number)
{
    return (void *)number; // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t map_key_of_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* A quick 64-bit hash. It differs between releases: never store it. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
