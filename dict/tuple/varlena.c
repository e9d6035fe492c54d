#include "dict/tuple/varlena.h"

#include "dict/tuple/field.h"
#include "dict/tuple/pglz.h"

#include <lz4.h>

enum {
    METHOD_PGLZ = 0,
    METHOD_LZ4 = 1,
    METHOD_SHIFT = 30,
    /* Neither method can do better, so a larger claim is refused before any memory is taken for it. */
    BEST_RATIO = 256,
};

bool toast_chunk_read(const Tuple *tuple, ToastChunk *chunk, Error *error)
{
    const Datum area = {tuple->data, tuple->size};
    size_t offset = 2 * sizeof(uint32_t);
    Datum data;
    if (tuple->count != 3 || tuple->present || !field_take(area, &offset, LENGTH_VARLENA, 4, &data) ||
        !varlena_plain_payload(data, &chunk->data))
        return error_set(error, ERROR_CORRUPT, NULL, "a chunk of a large value is damaged");
    chunk->value_id = load_u32(area.bytes);
    chunk->sequence = load_u32(area.bytes + sizeof(uint32_t));
    return true;
}

static bool expand_by(uint32_t method, Datum input, uint8_t *output, size_t size)
{
    if (method == METHOD_PGLZ)
        return pglz_expand(input.bytes, input.size, output, size);
    return method == METHOD_LZ4 &&
           LZ4_decompress_safe((const char *)input.bytes, (char *)output, (int)input.size, (int)size) == (int)size;
}

/* compressed is a word of size and method, then the data. */
static bool expand(Datum compressed, Buffer *scratch, Datum *payload, Error *error)
{
    Cursor in = cursor_over(compressed.bytes, compressed.size);
    const uint32_t word = cursor_u32(&in);
    const size_t size = word & VARLENA_MAX_SIZE;
    buffer_clear(scratch);
    if (in.overrun || size / BEST_RATIO > in.left ||
        !expand_by(word >> METHOD_SHIFT, (Datum){in.next, in.left}, buffer_reserve(scratch, size), size))
        return error_set(error, ERROR_CORRUPT, NULL, "a compressed value is damaged");
    *payload = (Datum){scratch->data, size};
    return true;
}

bool varlena_unpack(Datum datum, Buffer *scratch, Datum *payload, Error *error)
{
    if (datum.size == 0 || varlena_claimed_size(datum.bytes, datum.size) != datum.size)
        return error_set(error, ERROR_CORRUPT, NULL, "a value of %zu bytes has a damaged header", datum.size);
    if (varlena_is_external(datum))
        return error_set(error, ERROR_CORRUPT, NULL, "a value is stored out of line where it cannot be");
    return varlena_plain_payload(datum, payload) ||
           expand(datum_from(datum, VARLENA_HEADER_SIZE), scratch, payload, error);
}

bool varlena_fetch(Datum pointer, const ToastSource *toast, Buffer *scratch, Datum *payload, Error *error)
{
    Cursor in = cursor_over(pointer.bytes, pointer.size);
    cursor_u16(&in); /* the header and the tag */
    const size_t whole_size = cursor_u32(&in);
    const size_t stored_size = cursor_u32(&in) & VARLENA_MAX_SIZE;
    const uint32_t value_id = cursor_u32(&in);
    if (in.overrun || whole_size > VARLENA_MAX_SIZE || whole_size < stored_size + VARLENA_HEADER_SIZE)
        return error_set(error, ERROR_CORRUPT, NULL, "a pointer to a large value is damaged");

    *payload = (Datum){0};
    if (toast && !toast->fetch(toast->context, value_id, payload, error))
        return false;
    if (!payload->bytes)
        return true;
    if (payload->size != stored_size)
        return error_set(error, ERROR_CORRUPT, NULL, "large value %u has %zu bytes in the log, not %zu", value_id,
                         payload->size, stored_size);

    const size_t size = whole_size - VARLENA_HEADER_SIZE;
    if (stored_size < size && !expand(*payload, scratch, payload, error))
        return false;
    return payload->size == size ||
           error_set(error, ERROR_CORRUPT, NULL, "large value %u expands to %zu bytes, not %zu", value_id,
                     payload->size, size);
}
