/* The first byte picks a type of sample_types.c, the second an encoding, and the rest is the stored value. Text must
 * come out as UTF-8 with no NUL, and a failure must be an error. */
#include "common/base/text.h"
#include "tests/unit/sample_types.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Renderer *renderers[UINT8_MAX + 1];
    const Type *type = size >= 2 ? sample_type_at(data[0]) : NULL;
    if (!type || !(renderers[data[1]] || (renderers[data[1]] = sample_renderer(data[1]))))
        return 0;
    const size_t payload_size = type->length > 0 && size - 2 > (size_t)type->length ? (size_t)type->length : size - 2;
    Buffer storage = {0}, out = {0};
    const Datum datum = sample_datum(type, data + 2, payload_size, &storage);
    ValueState state;
    Error error = {0};
    if (!renderer_datum(renderers[data[1]], type, datum, &out, &state, &error)) {
        if (!error.kind || out.size > 0)
            abort();
    } else if (state == VALUE_TEXT && out.size > 0) {
        if (!utf8_is_valid(out.data, out.size) || memchr(out.data, '\0', out.size))
            abort();
    }
    buffer_free(&storage);
    buffer_free(&out);
    return 0;
}
