#include "miner/engine/commit/toast.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KEPT_MEMORY = 4 * 1024 * 1024
};

/* The server writes one value's chunks together and in order. */
bool toast_add(Toast *toast, WalBytes tuple, Error *error)
{
    Tuple parsed;
    ToastChunk chunk;
    if (!tuple_from_record(tuple.data, tuple.size, &parsed, error) || !toast_chunk_read(&parsed, &chunk, error))
        return false;
    if (chunk.sequence == 0) {
        toast->values = memory_grow(toast->values, &toast->capacity, toast->count + 1, sizeof *toast->values);
        toast->values[toast->count++] = (ToastValue){.id = chunk.value_id, .start = toast->data.size};
    }
    ToastValue *value = toast->count > 0 ? &toast->values[toast->count - 1] : NULL;
    if (!value || value->id != chunk.value_id || value->chunks != chunk.sequence)
        return error_set(error, ERROR_CORRUPT, NULL, "chunk %" PRIu32 " of large value %" PRIu32 " is out of order",
                         chunk.sequence, chunk.value_id);
    if (value->size + chunk.data.size > VARLENA_MAX_SIZE)
        return error_set(error, ERROR_CORRUPT, NULL, "large value %" PRIu32 " is longer than 1 GB", chunk.value_id);
    buffer_add(&toast->data, chunk.data.bytes, chunk.data.size);
    value->size += chunk.data.size;
    value->chunks++;
    return true;
}

bool toast_fetch(void *context, uint32_t value_id, Datum *joined, Error *error)
{
    (void)error;
    Toast *toast = context;
    *joined = (Datum){0};
    for (size_t tried = 0; tried < toast->count; tried++) {
        const ToastValue *value = &toast->values[toast->next++ % toast->count];
        if (value->id == value_id && value->size > 0) {
            *joined = (Datum){toast->data.data + value->start, value->size};
            break;
        }
    }
    return true;
}

void toast_clear(Toast *toast)
{
    toast->count = toast->next = 0;
    buffer_clear(&toast->data);
    if (toast->data.capacity > KEPT_MEMORY)
        buffer_free(&toast->data);
}

void toast_free(Toast *toast)
{
    buffer_free(&toast->data);
    free(toast->values);
    *toast = (Toast){0};
}
