/* An array is: the number of dimensions; where its data starts, or 0 if it has no null bitmap; its element type; each
 * dimension's length; each one's lower bound; the bitmap; the elements. Offsets count the varlena header too. */
#include "dict/tuple/varlena.h"
#include "dict/types/container/quote.h"
#include "dict/types/outputs.h"

enum {
    MAX_DIMENSIONS = 6,
    MAX_ELEMENTS = VARLENA_MAX_SIZE / 8,
};

typedef struct {
    size_t dimensions;
    size_t lengths[MAX_DIMENSIONS];
    int64_t lower_bounds[MAX_DIMENSIONS];
    size_t count;
    const uint8_t *present; /* NULL if no element is null */
    Datum data;
    size_t offset; /* of the next element in data */
} Array;

static bool read_shape(Cursor *in, Array *array)
{
    array->count = array->dimensions > 0;
    for (size_t i = 0; i < array->dimensions; i++) {
        array->lengths[i] = cursor_u32(in);
        array->count *= array->lengths[i];
        if (array->count > MAX_ELEMENTS)
            return false;
    }
    for (size_t i = 0; i < array->dimensions; i++)
        array->lower_bounds[i] = (int32_t)cursor_u32(in);
    return true;
}

static bool array_open(Datum payload, Array *array)
{
    Cursor in = cursor_over(payload.bytes, payload.size);
    *array = (Array){.dimensions = cursor_u32(&in)};
    const size_t data_start = cursor_u32(&in);
    cursor_u32(&in); /* the element type, which the dictionary gives */
    if (array->dimensions > MAX_DIMENSIONS || !read_shape(&in, array))
        return false;
    if (data_start != 0) {
        array->present = cursor_take(&in, (array->count + 7) / 8);
        const size_t header_size = VARLENA_HEADER_SIZE + payload.size - in.left;
        if (!array->present || data_start != align_up(header_size, 8))
            return false;
        cursor_take(&in, data_start - header_size);
    }
    array->data = (Datum){in.next, in.left};
    return !in.overrun;
}

/* Zeroes *datum for a null element. */
static inline bool array_next(Array *array, size_t index, int length, size_t alignment, Datum *datum)
{
    *datum = (Datum){0};
    if (array->present && !bitmap_has(array->present, index))
        return true;
    array->offset = align_up(array->offset, alignment);
    return field_take(array->data, &array->offset, length, 1, datum);
}

/* [0:1][5:6]=, unless every dimension starts at 1. */
static void add_bounds(const Array *array, Buffer *out)
{
    bool usual = true;
    for (size_t i = 0; i < array->dimensions; i++)
        usual = usual && array->lower_bounds[i] == 1;
    if (usual)
        return;
    for (size_t i = 0; i < array->dimensions; i++) {
        buffer_add_char(out, '[');
        buffer_add_signed(out, array->lower_bounds[i]);
        buffer_add_char(out, ':');
        buffer_add_signed(out, array->lower_bounds[i] + (int64_t)array->lengths[i] - 1);
        buffer_add_char(out, ']');
    }
    buffer_add_char(out, '=');
}

static inline void add_repeated(Buffer *out, char character, size_t count)
{
    for (; count > 0; count--)
        buffer_add_char(out, character);
}

/* Steps to the next element, and returns how many dimensions ended with this one. */
static inline size_t advance(const Array *array, size_t *subscripts)
{
    size_t open = array->dimensions;
    while (open > 0 && ++subscripts[open - 1] == array->lengths[open - 1])
        subscripts[--open] = 0;
    return array->dimensions - open;
}

static bool add_elements(Renderer *renderer, Array *array, const Type *element, Buffer *out)
{
    const Codec codec = codec_of(element);
    const size_t alignment = alignment_of(element->align);
    size_t subscripts[MAX_DIMENSIONS] = {0}, ended = array->dimensions;
    for (size_t i = 0; i < array->count; i++) {
        if (i > 0)
            buffer_add_char(out, codec.delimiter);
        add_repeated(out, '{', ended);
        const size_t start = out->size;
        Datum datum;
        if (!array_next(array, i, element->length, alignment, &datum))
            return false;
        if (!datum.bytes)
            buffer_add_text(out, "NULL");
        else if (!render_nested(renderer, element, &codec, datum, out) ||
                 !quote_array_element(renderer, out, start, codec.delimiter))
            return false;
        ended = advance(array, subscripts);
        add_repeated(out, '}', ended);
    }
    return array->data.size <= align_up(array->offset, 8);
}

bool output_array(const Input *input, Buffer *out)
{
    Array array;
    if (!array_open(input_datum(input), &array))
        return false;
    if (array.count == 0) {
        buffer_add_text(out, "{}");
        return true;
    }
    add_bounds(&array, out);
    return add_elements(input->renderer, &array, type_base(input->type->inner), out);
}

/* int2vector and oidvector: one dimension, with spaces between the numbers. */
bool output_number_vector(const Input *input, Buffer *out)
{
    const Type *element = input->type->inner;
    Array array;
    if (!element || !array_open(input_datum(input), &array) || array.dimensions > 1 || array.present)
        return false;
    const Codec codec = codec_of(element);
    for (size_t i = 0; i < array.count; i++) {
        Datum datum;
        if (i > 0)
            buffer_add_char(out, ' ');
        if (!array_next(&array, i, element->length, 1, &datum) ||
            !render_nested(input->renderer, element, &codec, datum, out))
            return false;
    }
    return true;
}

bool missing_value(const Attribute *attribute, Buffer *scratch, Datum *datum)
{
    *datum = (Datum){0};
    if (!attribute->missing.bytes)
        return true;
    Error unused;
    Datum payload;
    Array array;
    return varlena_unpack(attribute->missing, scratch, &payload, &unused) && array_open(payload, &array) &&
           array.count == 1 && array_next(&array, 0, attribute->length, 1, datum);
}
