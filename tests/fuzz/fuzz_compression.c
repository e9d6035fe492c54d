/* The input is a compressed value after its header: a word of size and method, then pglz or lz4 data. */
#include "common/base/cursor.h"
#include "dict/tuple/varlena.h"
#include "tests/unit/sample_types.h"

#include <stdlib.h>

enum {
    IS_COMPRESSED = 0x02
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Buffer storage = {0}, scratch = {0};
    const Datum datum = sample_datum(sample_type("bytea"), data, size, &storage);
    storage.data[0] |= IS_COMPRESSED;
    Datum payload;
    Error error;
    if (varlena_unpack(datum, &scratch, &payload, &error) && payload.size != (load_u32(data) & VARLENA_MAX_SIZE))
        abort();
    buffer_free(&storage);
    buffer_free(&scratch);
    return 0;
}
