/* A two-way stream of bytes that never blocks: an SSH channel, or a pair of descriptors. */
#pragma once

#include "common/base/error.h"

#include <poll.h>
#include <stddef.h>

typedef struct Transport Transport;

struct Transport {
    /* *got is 0 if nothing has come. The end of the stream is ERROR_TRANSIENT with ECONNRESET. */
    bool (*read)(Transport *transport, void *bytes, size_t size, size_t *got, Error *error);
    /* *put is 0 if there is no room: wait, and offer the same bytes again. */
    bool (*write)(Transport *transport, const void *bytes, size_t size, size_t *put, Error *error);
    /* What to wait for before reading, or writing, again. */
    struct pollfd (*interest)(const Transport *transport, bool writing);
    void (*close)(Transport *transport);
};

/* Makes both descriptors non-blocking, and leaves them open when closed. */
Transport *transport_over_descriptors(int input, int output);
