/* Variable-length datums: short and long headers, compression, and pointers to values stored out of line (TOAST). */
#pragma once

#include "dict/tuple/tuple.h"

enum {
    VARLENA_MAX_SIZE = 0x3FFFFFFF,
};

/* One row of a TOAST table. */
typedef struct {
    uint32_t value_id;
    uint32_t sequence; /* from 0 */
    Datum data;        /* without a header */
} ToastChunk;

/* Where the chunks that came before a row are kept. */
typedef struct {
    /* Sets *joined to the data of the value's chunks, in order, borrowed until the next call; zeroes it if none came.
     * The size is checked by the caller. */
    bool (*fetch)(void *context, uint32_t value_id, Datum *joined, Error *error);
    void *context;
} ToastSource;

MUST_CHECK bool toast_chunk_read(const Tuple *tuple, ToastChunk *chunk, Error *error);

/* datum must be one that tuple_deform() found, or otherwise at least one byte long. */
static inline bool varlena_is_external(Datum datum)
{
    return datum.bytes[0] == 0x01;
}

/* Sets *payload to the value without its header: in the datum's own bytes or, if it was compressed, in scratch, which
 * is overwritten. A value stored out of line is an error. */
MUST_CHECK bool varlena_unpack(Datum datum, Buffer *scratch, Datum *payload, Error *error);
/* The same for a value stored out of line. *payload is zeroed if toast, which may be NULL, has no chunks for it. */
MUST_CHECK bool varlena_fetch(Datum pointer, const ToastSource *toast, Buffer *scratch, Datum *payload, Error *error);
