#include "miner/engine/open/sequences.h"

#include "miner/engine/xid.h"

#include <stdlib.h>

void sequences_put(Sequences *sequences, const SequenceValue *value)
{
    const uint64_t key = map_key_of_pair(value->tablespace, value->file);
    free(map_put(&sequences->by_file, key, memory_copy(value, sizeof *value)));
    sequences->has_fresh |= value->is_fresh;
}

void sequences_remove(Sequences *sequences, uint32_t tablespace, uint32_t file)
{
    free(map_remove(&sequences->by_file, map_key_of_pair(tablespace, file)));
    if (sequences->by_file.count == 0)
        sequences_free(sequences);
}

static int compare_scns(const void *left, const void *right)
{
    const Scn first = ((const SequenceValue *)left)->scn;
    const Scn second = ((const SequenceValue *)right)->scn;
    return (first > second) - (first < second);
}

SequenceValue *sequences_list(Sequences *sequences, bool all, size_t *count)
{
    SequenceValue *list = NULL;
    size_t capacity = 0;
    *count = 0;
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&sequences->by_file, &at));) {
        SequenceValue *value = slot->value;
        if (all || value->is_fresh) {
            list = memory_grow(list, &capacity, *count + 1, sizeof *list);
            list[(*count)++] = *value;
        }
        value->is_fresh = false;
    }
    sequences->has_fresh = false;
    if (list)
        qsort(list, *count, sizeof *list, compare_scns);
    return list;
}

void sequences_drop_orphans(Sequences *sequences, uint32_t oldest_running_xid)
{
    Sequences kept = {0};
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&sequences->by_file, &at));) {
        const SequenceValue *value = slot->value;
        if (value->is_fresh || xid_precedes(oldest_running_xid, value->next_xid))
            sequences_put(&kept, value);
    }
    sequences_free(sequences);
    *sequences = kept;
}

void sequences_free(Sequences *sequences)
{
    map_free(&sequences->by_file, free);
    sequences->has_fresh = false;
}

void sequences_save(const Sequences *sequences, Buffer *state)
{
    buffer_add_u32(state, (uint32_t)sequences->by_file.count);
    const MapSlot *slot;
    for (size_t at = 0; (slot = map_next(&sequences->by_file, &at));) {
        const SequenceValue *value = slot->value;
        buffer_add_u64(state, value->scn);
        buffer_add_u64(state, (uint64_t)value->last_value);
        buffer_add_u32(state, value->tablespace);
        buffer_add_u32(state, value->file);
        buffer_add_u32(state, value->next_xid);
        buffer_add_u8(state, value->is_called);
        buffer_add_u8(state, value->is_fresh);
    }
}

void sequences_restore(Sequences *sequences, Cursor *state)
{
    for (uint32_t left = cursor_u32(state); left > 0 && !state->overrun; left--) {
        SequenceValue value;
        value.scn = cursor_u64(state);
        value.last_value = (int64_t)cursor_u64(state);
        value.tablespace = cursor_u32(state);
        value.file = cursor_u32(state);
        value.next_xid = cursor_u32(state);
        value.is_called = cursor_u8(state);
        value.is_fresh = cursor_u8(state);
        sequences_put(sequences, &value);
    }
}
