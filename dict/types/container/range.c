/* A range is its type's OID, its finite bounds, and a byte of flags. A multirange is its type's OID, a count, a word
 * for each range after the first, each range's flags, and then each one's bounds. */
#include "dict/types/container/quote.h"
#include "dict/types/outputs.h"

enum {
    RANGE_EMPTY = 0x01,
    LOWER_INCLUDED = 0x02,
    UPPER_INCLUDED = 0x04,
    LOWER_INFINITE = 0x08,
    UPPER_INFINITE = 0x10,
    KNOWN_FLAGS = 0x1F,
};

typedef struct {
    Renderer *renderer;
    const Type *subtype;
    Codec codec;
    Datum area;
    size_t offset;
} Bounds;

static Bounds bounds_over(Renderer *renderer, const Type *range, Datum area)
{
    const Type *subtype = type_base(range->inner);
    return (Bounds){.renderer = renderer, .subtype = subtype, .codec = codec_of(subtype), .area = area};
}

static bool add_bound(Bounds *bounds, Buffer *out)
{
    const Type *subtype = bounds->subtype;
    const size_t start = out->size;
    Datum datum;
    return field_take(bounds->area, &bounds->offset, subtype->length, alignment_of(subtype->align), &datum) &&
           render_nested(bounds->renderer, subtype, &bounds->codec, datum, out) &&
           quote_range_bound(bounds->renderer, out, start);
}

static bool add_range(Bounds *bounds, unsigned flags, Buffer *out)
{
    if (flags & ~KNOWN_FLAGS)
        return false;
    if (flags & RANGE_EMPTY) {
        buffer_add_text(out, "empty");
        return true;
    }
    buffer_add_char(out, flags & LOWER_INCLUDED ? '[' : '(');
    if (!(flags & LOWER_INFINITE) && !add_bound(bounds, out))
        return false;
    buffer_add_char(out, ',');
    if (!(flags & UPPER_INFINITE) && !add_bound(bounds, out))
        return false;
    buffer_add_char(out, flags & UPPER_INCLUDED ? ']' : ')');
    return true;
}

bool output_range(const Input *input, Buffer *out)
{
    const size_t oid_size = sizeof(uint32_t);
    if (input->size <= oid_size)
        return false;
    Bounds bounds =
        bounds_over(input->renderer, input->type, (Datum){input->bytes + oid_size, input->size - oid_size - 1});
    return add_range(&bounds, input->bytes[input->size - 1], out) && bounds.offset == bounds.area.size;
}

bool output_multirange(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    cursor_u32(&in);
    const size_t count = cursor_u32(&in);
    cursor_take(&in, count > 0 ? (count - 1) * sizeof(uint32_t) : 0); /* offsets, for random access */
    const uint8_t *flags = cursor_take(&in, count);
    const size_t alignment = alignment_of(input->type->inner->inner->align);
    const size_t header_size = VARLENA_HEADER_SIZE + input->size - in.left;
    cursor_take(&in, align_up(header_size, alignment) - header_size);
    if (in.overrun)
        return false;

    Bounds bounds = bounds_over(input->renderer, input->type->inner, (Datum){in.next, in.left});
    buffer_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        if (!add_range(&bounds, flags[i], out))
            return false;
        bounds.offset = align_up(bounds.offset, alignment);
    }
    buffer_add_char(out, '}');
    return bounds.offset == bounds.area.size;
}
