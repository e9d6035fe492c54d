/* The large values that precede a row, or a whole batch of COPY's rows. A zeroed Toast is empty. */
#pragma once

#include "dict/tuple/varlena.h"
#include "miner/wal/record.h"

typedef struct {
    uint32_t id;
    uint32_t chunks;
    size_t start;
    size_t size;
} ToastValue;

typedef struct {
    Buffer data;
    ToastValue *values;
    size_t count;
    size_t capacity;
    size_t next; /* values are fetched in about the order in which they came */
} Toast;

/* tuple is a row of a TOAST table, as it is in a record. */
MUST_CHECK bool toast_add(Toast *toast, WalBytes tuple, Error *error);
/* A ToastSource's fetch, whose context is the Toast. */
MUST_CHECK bool toast_fetch(void *context, uint32_t value_id, Datum *joined, Error *error);
void toast_clear(Toast *toast);
void toast_free(Toast *toast);
