/* Inside the renderer: how each type becomes text. */
#pragma once

#include "common/base/digits.h"
#include "dict/tuple/field.h"
#include "dict/types/renderer.h"

enum {
    /* Each level of containers doubles the quotes within it, so PostgreSQL cannot print half of this. */
    RENDER_MAX_DEPTH = 64,
};

/* Twice the largest value that PostgreSQL can store, which is a bytea in hexadecimal. */
#define RENDER_MAX_SIZE (UINT64_C(1) << 31)

typedef enum {
    FAULT_DAMAGED, /* unless an output function says otherwise */
    FAULT_NO_DECODER,
    FAULT_TOO_DEEP,
    FAULT_TOO_LARGE,
} RenderFault;

struct Renderer {
    RendererSettings settings;
    Encoding *encoding;
    RenderFault fault;
    size_t value_start; /* where the outermost value's text began */
    size_t depth;
    Buffer expanded[RENDER_MAX_DEPTH + 1]; /* a decompressed value for each depth */
    Buffer stack;                          /* for types that are trees, which are walked without recursion */
};

/* One value to render. A varlena comes without its header; any other has the length that its codec states. */
typedef struct {
    Renderer *renderer;
    const Type *type; /* never a domain */
    const uint8_t *bytes;
    size_t size;
} Input;

/* Appends the value's text in the database's encoding, or returns false. */
typedef bool TypeOutput(const Input *input, Buffer *out);

static inline Cursor input_cursor(const Input *input)
{
    return cursor_over(input->bytes, input->size);
}

static inline Datum input_datum(const Input *input)
{
    return (Datum){input->bytes, input->size};
}

typedef struct {
    TypeOutput *output;
    bool ascii;     /* the text is always ASCII, so needs no conversion */
    char delimiter; /* between array elements */
} Codec;

/* For a type that is not a domain. One with no decoder gets an output that fails with FAULT_NO_DECODER. */
Codec codec_of(const Type *type);

static inline bool render_fail(Renderer *renderer, RenderFault fault)
{
    renderer->fault = fault;
    return false;
}

/* Checks that the outermost value may grow by `extra` bytes. */
static inline bool render_has_room(Renderer *renderer, const Buffer *out, size_t extra)
{
    return out->size - renderer->value_start + extra <= RENDER_MAX_SIZE || render_fail(renderer, FAULT_TOO_LARGE);
}

/* Whether every byte is from 1 to 127, which nearly all text is. */
static inline bool is_plain_ascii(const uint8_t *bytes, size_t size)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t seen = 0;
    if (size < sizeof seen) {
        for (size_t i = 0; i < size; i++)
            seen |= bytes[i] | (bytes[i] - 1U);
        return !(seen & 0x80);
    }
    for (size_t i = 0; i < size - sizeof seen; i += sizeof seen)
        seen |= load_u64(bytes + i) | (load_u64(bytes + i) - ones);
    const uint64_t last = load_u64(bytes + size - sizeof seen);
    return !((seen | last | (last - ones)) & ones << 7);
}

/* Renders a whole datum inside a container. */
bool render_nested(Renderer *renderer, const Type *type, const Codec *codec, Datum datum, Buffer *out);
/* After an outermost value's output has returned: converts its text to UTF-8, or deals with its fault. */
MUST_CHECK bool render_finish(const Input *input, bool rendered, Buffer *out, ValueState *state, Error *error);

static inline bool render_outermost(const Input *input, const Codec *codec, Buffer *out, ValueState *state,
                                    Error *error)
{
    input->renderer->value_start = out->size;
    *state = VALUE_TEXT;
    const bool rendered = codec->output(input, out);
    return (rendered && codec->ascii) || render_finish(input, rendered, out, state, error);
}

/* Drops the scratch memory that a large value took. */
void renderer_trim(Renderer *renderer);

static inline void stack_push(Buffer *stack, const void *item, size_t size)
{
    buffer_add(stack, item, size);
}

static inline bool stack_pop(Buffer *stack, void *item, size_t size)
{
    if (stack->size < size)
        return false;
    stack->size -= size;
    memcpy(item, stack->data + stack->size, size);
    return true;
}
