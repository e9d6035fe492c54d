/* Open addressing with linear probing, at most half full. Removal shifts later slots back, so there are no
 * tombstones to slow a map whose keys come and go, as transaction ids do. */
#include "common/base/map.h"

#include "common/base/cursor.h"
#include "common/base/memory.h"

#include <stdlib.h>

static void grow(Map *map)
{
    const Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_zeroed(map->capacity, sizeof *map->slots);
    for (size_t at = 0; at < old.capacity; at++) {
        if (old.slots[at].value)
            map->slots[map_find_slot(map, old.slots[at].key)] = old.slots[at];
    }
    free(old.slots);
}

void *map_put(Map *map, uint64_t key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    MapSlot *slot = &map->slots[map_find_slot(map, key)];
    void *earlier = slot->value;
    *slot = (MapSlot){key, value};
    map->count += !earlier;
    return earlier;
}

void *map_remove(Map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    size_t hole = map_find_slot(map, key);
    void *value = map->slots[hole].value;
    if (!value)
        return NULL;
    const size_t mask = map->capacity - 1;
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        const size_t displacement = (at - map_mix(map->slots[at].key)) & mask;
        if (displacement >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

const MapSlot *map_next(const Map *map, size_t *at)
{
    while (*at < map->capacity) {
        const MapSlot *slot = &map->slots[(*at)++];
        if (slot->value)
            return slot;
    }
    return NULL;
}

void map_clear(Map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_free(Map *map, void (*free_value)(void *))
{
    const MapSlot *slot;
    for (size_t at = 0; free_value && (slot = map_next(map, &at));)
        free_value(slot->value);
    free(map->slots);
    *map = (Map){0};
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    const uint8_t *next = bytes;
    uint64_t hash = map_mix(seed ^ UINT64_C(0xA0761D6478BD642F)) + size;
    for (; size >= 8; size -= 8, next += 8)
        hash = map_mix(hash ^ load_u64(next));
    uint64_t tail = 0;
    for (size_t at = 0; at < size; at++)
        tail = tail << 8 | next[at];
    return map_mix(map_mix(hash ^ tail));
}
