#include "dict/tuple/tuple.h"

#include "dict/tuple/field.h"

enum {
    COLUMN_COUNT_MASK = 0x07FF, /* in infomask2 */
    HAS_NULLS = 0x0001,         /* in infomask */
};

static bool refuse_header(size_t size, Error *error)
{
    return error_set(error, ERROR_CORRUPT, NULL, "a tuple of %zu bytes has a damaged header", size);
}

bool tuple_from_record(const uint8_t *bytes, size_t size, Tuple *tuple, Error *error)
{
    if (size < TUPLE_RECORD_HEADER_SIZE)
        return refuse_header(size, error);
    const size_t count = load_u16(bytes) & COLUMN_COUNT_MASK;
    const bool has_nulls = load_u16(bytes + 2) & HAS_NULLS;
    const size_t header_size = bytes[4];
    if (header_size < TUPLE_HEADER_SIZE + (has_nulls ? (count + 7) / 8 : 0))
        return refuse_header(size, error);
    const size_t data_offset = header_size - TUPLE_HEADER_SIZE + TUPLE_RECORD_HEADER_SIZE;
    if (data_offset > size)
        return refuse_header(size, error);

    *tuple = (Tuple){.count = count,
                     .present = has_nulls ? bytes + TUPLE_RECORD_HEADER_SIZE : NULL,
                     .data = bytes + data_offset,
                     .size = size - data_offset};
    return true;
}

bool tuple_deform(const Tuple *tuple, const Attribute *attributes, size_t count, Datum *datums, Error *error)
{
    const Datum area = {tuple->data, tuple->size};
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        datums[i] = (Datum){0};
        if (i >= tuple->count || (tuple->present && !bitmap_has(tuple->present, i)))
            continue;
        if (!field_take(area, &offset, attributes[i].length, alignment_of(attributes[i].align), &datums[i]))
            return error_set(error, ERROR_CORRUPT, NULL, "column %zu runs past the end of its tuple", i + 1);
    }
    return true;
}
