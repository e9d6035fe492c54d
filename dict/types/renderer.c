#include "dict/types/renderer.h"

#include "dict/tuple/varlena.h"
#include "dict/types/outputs.h"

#include <stdlib.h>

enum {
    KEPT_SCRATCH_SIZE = 4 << 20
};

bool renderer_open(const RendererSettings *settings, Renderer **renderer, Error *error)
{
    Encoding *encoding;
    if (!encoding_open(settings->encoding, &encoding, error))
        return false;
    *renderer = memory_zeroed(1, sizeof **renderer);
    (*renderer)->settings = *settings;
    (*renderer)->encoding = encoding;
    return true;
}

static void free_scratch_over(Renderer *renderer, size_t size)
{
    for (size_t i = 0; i < LENGTH_OF(renderer->expanded); i++) {
        if (renderer->expanded[i].capacity > size)
            buffer_free(&renderer->expanded[i]);
    }
    if (renderer->stack.capacity > size)
        buffer_free(&renderer->stack);
}

void renderer_close(Renderer *renderer)
{
    if (!renderer)
        return;
    free_scratch_over(renderer, 0);
    encoding_close(renderer->encoding);
    free(renderer);
}

void renderer_trim(Renderer *renderer)
{
    free_scratch_over(renderer, KEPT_SCRATCH_SIZE);
}

Encoding *renderer_encoding(const Renderer *renderer)
{
    return renderer->encoding;
}

bool render_nested(Renderer *renderer, const Type *type, const Codec *codec, Datum datum, Buffer *out)
{
    if (renderer->depth == RENDER_MAX_DEPTH)
        return render_fail(renderer, FAULT_TOO_DEEP);
    if (type->length == LENGTH_VARLENA && !varlena_plain_payload(datum, &datum)) {
        Error unused;
        if (!varlena_unpack(datum, &renderer->expanded[renderer->depth + 1], &datum, &unused))
            return false;
    }
    renderer->depth++;
    const bool rendered = codec->output(&(Input){renderer, type, datum.bytes, datum.size}, out);
    renderer->depth--;
    return rendered && render_has_room(renderer, out, 0);
}

static bool report_fault(RenderFault fault, const Type *type, Error *error)
{
    if (fault == FAULT_TOO_DEEP)
        return error_set(error, ERROR_UNSUPPORTED, "Exclude the table from capture.",
                         "a value of type \"%s\" is nested more than %d levels deep", type->name, RENDER_MAX_DEPTH);
    if (fault == FAULT_TOO_LARGE)
        return error_set(error, ERROR_UNSUPPORTED, "Exclude the table from capture.",
                         "a value of type \"%s\" has more than 2 GB of text", type->name);
    return error_set(error, ERROR_CORRUPT, NULL, "a value of type \"%s\" is damaged", type->name);
}

bool render_finish(const Input *input, bool rendered, Buffer *out, ValueState *state, Error *error)
{
    Renderer *renderer = input->renderer;
    const size_t start = renderer->value_start, size = out->size - start;
    if (rendered && (size == 0 || is_plain_ascii(out->data + start, size)))
        return true;
    if (rendered && !memchr(out->data + start, '\0', size)) {
        *state = encoding_convert(renderer->encoding, out, start) ? VALUE_TEXT : VALUE_BYTES;
        if (render_has_room(renderer, out, 0))
            return true;
    }

    const RenderFault fault = renderer->fault;
    renderer->fault = FAULT_DAMAGED;
    out->size = start;
    if (fault != FAULT_NO_DECODER)
        return report_fault(fault, input->type, error);
    buffer_add(out, input->bytes, input->size);
    *state = VALUE_UNDECODED;
    return true;
}

bool renderer_datum(Renderer *renderer, const Type *type, Datum datum, Buffer *out, ValueState *state, Error *error)
{
    *state = VALUE_NULL;
    if (!datum.bytes)
        return true;
    type = type_base(type);
    if (type->length > 0 && datum.size != (size_t)type->length)
        return report_fault(FAULT_DAMAGED, type, error);
    if (type->length == LENGTH_VARLENA && !varlena_unpack(datum, &renderer->expanded[0], &datum, error))
        return false;
    const Codec codec = codec_of(type);
    return render_outermost(&(Input){renderer, type, datum.bytes, datum.size}, &codec, out, state, error);
}

bool renderer_missing(Renderer *renderer, const Attribute *attribute, Buffer *out, ValueState *state, Error *error)
{
    Buffer scratch = {0};
    Datum datum = {0};
    const bool done = (missing_value(attribute, &scratch, &datum) ||
                       error_set(error, ERROR_CORRUPT, NULL, "the stored default of a column is damaged")) &&
                      renderer_datum(renderer, attribute->type, datum, out, state, error);
    buffer_free(&scratch);
    return done;
}
