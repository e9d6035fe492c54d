/* A composite value is a heap tuple whose first four bytes are its varlena header. */
#include "dict/tuple/tuple.h"
#include "dict/types/container/quote.h"
#include "dict/types/outputs.h"

static bool add_field(Renderer *renderer, const Attribute *attribute, Datum datum, Buffer *out)
{
    if (!datum.bytes)
        return true;
    const Type *type = type_base(attribute->type);
    const Codec codec = codec_of(type);
    const size_t start = out->size;
    return attribute->length == type->length && render_nested(renderer, type, &codec, datum, out) &&
           quote_record_field(renderer, out, start);
}

/* An attribute that was added after the value was stored. */
static bool add_missing_field(Renderer *renderer, const Attribute *attribute, Buffer *out)
{
    Buffer scratch = {0};
    Datum datum;
    const bool added = missing_value(attribute, &scratch, &datum) && add_field(renderer, attribute, datum, out);
    buffer_free(&scratch);
    return added;
}

static bool read_tuple(const Input *input, Tuple *tuple)
{
    const size_t skipped = TUPLE_HEADER_SIZE - TUPLE_RECORD_HEADER_SIZE - VARLENA_HEADER_SIZE;
    Error unused;
    return input->size >= skipped && tuple_from_record(input->bytes + skipped, input->size - skipped, tuple, &unused) &&
           tuple->count <= input->type->attribute_count;
}

bool output_record(const Input *input, Buffer *out)
{
    Tuple tuple;
    if (!read_tuple(input, &tuple))
        return false;
    const Datum area = {tuple.data, tuple.size};
    size_t offset = 0, shown = 0;
    buffer_add_char(out, '(');
    for (size_t i = 0; i < input->type->attribute_count; i++) {
        const Attribute *attribute = &input->type->attributes[i];
        Datum datum = {0};
        const bool stored = i < tuple.count && (!tuple.present || bitmap_has(tuple.present, i));
        if (stored && !field_take(area, &offset, attribute->length, alignment_of(attribute->align), &datum))
            return false;
        if (attribute->dropped)
            continue;
        if (shown++ > 0)
            buffer_add_char(out, ',');
        if (!(i < tuple.count ? add_field(input->renderer, attribute, datum, out)
                              : add_missing_field(input->renderer, attribute, out)))
            return false;
    }
    buffer_add_char(out, ')');
    return offset == area.size;
}
